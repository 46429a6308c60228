// The client for one supervisor process, which starts commands inside a sandbox.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { clip } from '../../core/index.js';
import type { Launch } from '../sandbox/sandbox.js';
import { Command } from './command.js';

export type SupervisorRequest =
  | { type: 'start'; id: string; command: string; cwd: string; env: Record<string, string> }
  | { type: 'stop'; id: string };

/** Commands share the supervisor's sandbox and could tamper with it, so its messages are validated. */
const reportSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  // The line is followed by this many bytes, as the command wrote them.
  z.object({ type: z.literal('output'), id: z.string(), bytes: z.int().positive() }),
  z.object({ type: z.literal('exit'), id: z.string(), code: z.int() }),
  z.object({ type: z.literal('failed'), id: z.string(), message: z.string() }),
]);
export type SupervisorReport = z.infer<typeof reportSchema>;

export const SUPERVISOR: Launch['argv'] = [process.execPath, fileURLToPath(new URL('supervisor.mjs', import.meta.url))];

/** A supervisor that has not responded within this time is suspended or hung, and is killed. */
const KILL_AFTER_MS = 5000;
const MAX_REPORT_BYTES = 100_000;

function parseReport(line: string): SupervisorReport | undefined {
  try {
    return reportSchema.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

export class Shell {
  alive = true;
  /** This rejects with the launcher's error output if the supervisor does not start. */
  readonly ready: Promise<void>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #closed: Promise<void>;
  readonly #commands = new Map<string, Command>();

  constructor(readonly launch: Launch) {
    const { argv, env } = launch;
    const [program, ...args] = argv;
    const child = spawn(program, args, {
      env: { PATH: env.PATH, TMPDIR: env.TMPDIR, LD_LIBRARY_PATH: env.LD_LIBRARY_PATH },
      cwd: '/',
      detached: true,
    });
    this.#child = child;
    let errorOutput = '';
    child.stderr.on('data', (chunk) => (errorOutput = (errorOutput + chunk).slice(0, 2000)));
    child.on('error', (error) => (errorOutput = error.message));
    child.stdin.on('error', () => {});
    let onReady = () => {};
    const exited = new Promise((resolve) => child.on('close', resolve));
    this.#closed = Promise.allSettled([exited, this.#listen(() => onReady())]).then(() => {
      this.alive = false;
      for (const command of this.#commands.values())
        command.finish({ failure: 'lost its shell, and may have run in part' });
    });
    this.ready = new Promise((resolve, reject) => {
      onReady = resolve;
      void this.#closed.then(() => reject(new Error(clip(errorOutput, 300) || `${program} ended at once`)));
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  start(id: string, line: string, cwd: string): Command {
    const command = new Command(() => {
      this.#send({ type: 'stop', id });
      void this.#waitOrKill(command.ended);
    });
    this.#commands.set(id, command);
    if (!this.alive) command.finish({ failure: 'lost its shell before it started' });
    this.#send({ type: 'start', id, command: line, cwd, env: { ...this.launch.env, PWD: cwd } });
    return command;
  }

  /** Ends every command, and all that they started. */
  async close(): Promise<void> {
    this.#child.stdin.end();
    await this.#waitOrKill(this.#closed);
  }

  async #listen(onReady: () => void): Promise<void> {
    let line = Buffer.alloc(0);
    let output: { command?: Command; bytes: number } = { bytes: 0 };
    for await (let chunk of this.#child.stdout as AsyncIterable<Buffer>) {
      while (chunk.length) {
        const piece = chunk.subarray(0, output.bytes || chunk.indexOf('\n') + 1 || chunk.length);
        chunk = chunk.subarray(piece.length);
        if (output.bytes) {
          output.bytes -= piece.length;
          output.command?.receive(piece);
          continue;
        }
        line = Buffer.concat([line, piece]).subarray(-MAX_REPORT_BYTES);
        if (!piece.includes('\n')) continue;
        const report = parseReport(line.toString());
        line = Buffer.alloc(0);
        if (report?.type === 'ready') onReady();
        else if (report?.type === 'output') output = { command: this.#commands.get(report.id), bytes: report.bytes };
        else if (report?.type === 'exit') this.#commands.get(report.id)?.finish({ code: report.code });
        else if (report) this.#commands.get(report.id)?.finish({ failure: report.message });
      }
    }
  }

  #send(request: SupervisorRequest): void {
    // Newer versions of `readline` also end a line at U+2028 and U+2029, so those are escaped.
    const line = JSON.stringify(request).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
    this.#child.stdin.write(`${line}\n`);
  }

  async #waitOrKill(done: Promise<void>): Promise<void> {
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), KILL_AFTER_MS);
    await done;
    clearTimeout(timer);
  }
}
