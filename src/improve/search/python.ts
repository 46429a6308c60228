// Starts an optimiser's Python process. It gets no API keys, and the sandbox denies it the network and the suite.
import { type ChildProcessWithoutNullStreams, execFile, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { copyFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { z } from 'zod';
import { attempt, clip, field, LonghaulError, messageOf } from '../../core/index.js';
import { policyFor, sandboxFor } from '../../workspace/index.js';
import type { SearchContext } from './types.js';

export interface Upstream {
  package: string;
  /** The release that the bridge is tested against. */
  version: string;
}

type Argv = [program: string, ...args: string[]];

const run = promisify(execFile);

const SCRIPT = 'optimizer_bridge.py';
const PROBE = `
import importlib.metadata, json, sys
sys.path = [path for path in sys.path if path]
found = next(iter(importlib.metadata.distributions(name=sys.argv[1])), None)
folders = [sys.prefix, sys.base_prefix, *sys.path]
print(json.dumps({"program": sys.executable, "folders": folders, "version": found and found.version}))`;

const pythonSchema = z.object({ program: z.string(), folders: z.array(z.string()), version: z.string().nullable() });
export type Python = z.infer<typeof pythonSchema>;

/** Python gets only these variables, so no API key can reach it under any name. */
const pythonEnv = ({ PATH, HOME, LD_LIBRARY_PATH, PYTHONPATH }: SearchContext['env']) => ({
  PATH,
  HOME,
  LD_LIBRARY_PATH,
  PYTHONPATH,
  PYTHONUTF8: '1',
  PYTHONHASHSEED: '0',
  PYTHONDONTWRITEBYTECODE: '1',
});

export async function findPython(command: string, upstream: Upstream, env: SearchContext['env']): Promise<Python> {
  const missing = (cause: string) =>
    new LonghaulError(
      'missing_package',
      `${cause} Install it with: ${command} -m pip install ${upstream.package}==${upstream.version} (or name another Python in LONGHAUL_PYTHON).`,
    );
  const python = await run(command, ['-c', PROBE, upstream.package], { env: pythonEnv(env) })
    .then(({ stdout }) => pythonSchema.parse(JSON.parse(stdout)))
    .catch((error: unknown) => {
      throw missing(
        `The package ${upstream.package} needs Python 3.10 or later, and ${command} does not run: ${clip(messageOf(error), 200)}.`,
      );
    });
  if (!python.version) throw missing(`${command} has no package ${upstream.package}.`);
  return python;
}

/** Returns the first sandbox command that can start Python. Python's own folders stay readable, even under /tmp. */
async function sandboxedArgv(
  python: Python,
  argv: Argv,
  folder: string,
  { env, hidden }: SearchContext,
): Promise<Argv> {
  const readOnly = python.folders.filter((path) => existsSync(path) && !hidden.includes(path));
  const sandbox = sandboxFor(env);
  const privateTemp = sandbox.remapsTemp;
  const policy = policyFor({ root: folder, repository: undefined, readOnly, hidden, privateTemp, env });
  const spec = { policy, temp: join(folder, 'temp'), network: false, env: { PATH: env.PATH ?? '' } };
  await mkdir(spec.temp);
  const ways = sandbox.launches(argv, spec);
  let cause = '';
  for (const [index, trial] of sandbox.launches([python.program, '-c', ''], spec).entries()) {
    const [program, ...args] = trial.argv;
    const way = await run(program, args, { env: pythonEnv(env) }).then(
      () => ways[index],
      (error: unknown) => void (cause = String(field(error, 'stderr'))),
    );
    if (way) return way.argv;
  }
  throw new LonghaulError(
    'sandbox_unavailable',
    `${python.program} does not start in the sandbox: ${clip(cause, 500)}`,
  );
}

/**
 * Runs the bridge script while `talk` runs. The sandbox lets it write only in `folder`. It has ended when this returns.
 */
export async function withBridge<T>(
  python: Python,
  folder: string,
  context: SearchContext,
  talk: (child: ChildProcessWithoutNullStreams) => Promise<T>,
): Promise<T> {
  const argv: Argv = [python.program, join(folder, SCRIPT)];
  await copyFile(new URL(SCRIPT, import.meta.url), join(folder, SCRIPT));
  const [program, ...args] = context.sandbox ? await sandboxedArgv(python, argv, folder, context) : argv;
  // The child gets its own process group, so Ctrl-C reaches only the search, which then kills the whole group.
  const child = spawn(program, args, { cwd: folder, env: pythonEnv(context.env), detached: true });
  const ended = new Promise((settle) => child.on('close', settle).on('error', settle));
  child.stdin.on('error', () => {});
  return talk(child).finally(() => {
    const { pid, exitCode, signalCode } = child;
    if (pid && exitCode === null && !signalCode) attempt(() => process.kill(-pid, 'SIGKILL'));
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    return ended;
  });
}
