// Git runs unconfined here, beside files that an agent wrote, so nothing in those files may make it run a program.
import { execFile } from 'node:child_process';
import { delimiter, isAbsolute } from 'node:path';
import { clip, codeOf, LonghaulError } from '../../core/index.js';
import { isInside, realPathOf } from '../files/paths.js';
import { nameToBytes } from './names.js';

export type EnvVars = Record<string, string>;

const TIMEOUT_MINUTES = 10;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;
const INERT = ['-c', 'core.fsmonitor=false', '-c', 'core.hooksPath=/dev/null'];

/** Removes git's own variables, which could name another index, and removes the `writable` folders from PATH. */
export function gitEnv(env: EnvVars, writable: readonly string[]): EnvVars {
  const isSafe = (folder: string) =>
    isAbsolute(folder) && !writable.some((top) => isInside(realPathOf(top), realPathOf(folder)));
  const kept = Object.entries(env).filter(([name]) => !/^GIT_(?!CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)/.test(name));
  return {
    ...Object.fromEntries(kept),
    PATH: (env.PATH ?? '').split(delimiter).filter(isSafe).join(delimiter) || '/usr/bin:/bin',
    LC_ALL: 'C',
    GIT_ALLOW_PROTOCOL: 'none',
    GIT_OPTIONAL_LOCKS: '0',
  };
}

function explain(error: Error & { killed?: boolean }, args: readonly string[], stderr: string): LonghaulError {
  const command = `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && !arg.startsWith('-'))}`;
  if (codeOf(error) === 'ENOENT')
    return new LonghaulError(
      'git_missing',
      'Isolated workspaces need git 2.32 or later. Install it, and put it on PATH.',
    );
  if (codeOf(error) === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
    return new LonghaulError('too_large', `${command} had too much to report. List generated files in .gitignore.`);
  if (error.killed) return new LonghaulError('git_timeout', `${command} did not end in ${TIMEOUT_MINUTES} minutes.`);
  return new LonghaulError('git_failed', `${command} failed: ${clip(stderr || error.message, 1000)}`);
}

export class Git {
  constructor(
    readonly cwd: string,
    private readonly env: EnvVars,
  ) {}

  with(env: EnvVars, cwd = this.cwd): Git {
    return new Git(cwd, { ...this.env, ...env });
  }

  /** Returns a `Git` for the same repository, with `top` as its work tree. */
  over(top: string): Git {
    return this.with({ GIT_WORK_TREE: top }, top);
  }

  run(args: readonly string[], input: Buffer | string = ''): Promise<Buffer> {
    const limits = { timeout: TIMEOUT_MINUTES * 60_000, maxBuffer: MAX_OUTPUT_BYTES };
    return new Promise((resolve, reject) => {
      const child = execFile(
        'git',
        [...INERT, ...args],
        { cwd: this.cwd, env: this.env, encoding: 'buffer', ...limits },
        (error, stdout, stderr) => (error ? reject(explain(error, args, stderr.toString())) : resolve(stdout)),
      );
      // If git ends before it has read everything, its exit status says why.
      child.stdin?.on('error', () => {}).end(input);
    });
  }

  async line(args: readonly string[]): Promise<string> {
    return (await this.run(args)).toString().replace(/\n$/, '');
  }

  /** Works like `line`, but returns undefined if git exits with a failure. */
  attempt(args: readonly string[], input?: string): Promise<string | undefined> {
    return this.run(args, input).then(
      (output) => output.toString().replace(/\n$/, ''),
      (error: unknown) => {
        if (codeOf(error) === 'git_failed') return undefined;
        throw error;
      },
    );
  }

  /** Runs a command that was given `-z`, and returns its NUL-separated records as Latin-1. */
  async records(args: readonly string[], input?: string): Promise<string[]> {
    return (await this.run(args, input)).toString('latin1').split('\0').slice(0, -1);
  }

  /** `flags` must end in `--stdin` or `--index-info`. */
  async updateIndex(flags: readonly string[], records: readonly string[]): Promise<void> {
    if (records.length) await this.run(['update-index', '-z', ...flags], nameToBytes(`${records.join('\0')}\0`));
  }
}
