// The user's own programs, which run outside the sandbox: hooks, `!command` and MCP servers.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type Clock, endOf, startOf, systemClock, untilAborted, within } from '../../core/index.js';

/** A leftover child process may hold the pipes open, so output is read for only this long after the exit. */
const DRAIN_MS = 250;

export function signalGroup(leader: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (leader) process.kill(-leader, signal);
  } catch {
    // It has ended.
  }
}

/** Keeps the start and the end of a stream of any length. */
export class HeadAndTail {
  head = '';
  #tail = '';
  #cut = 0;

  constructor(
    private readonly headChars: number,
    private readonly tailChars: number,
  ) {}

  add(text: string): void {
    const room = this.#tail ? 0 : startOf(text, Math.max(0, this.headChars - this.head.length)).length;
    const rest = this.#tail + text.slice(room);
    [this.head, this.#tail] = [this.head + text.slice(0, room), endOf(rest, this.tailChars)];
    this.#cut += rest.length - this.#tail.length;
  }

  get text(): string {
    return this.head + (this.#cut ? `\n[${this.#cut} characters cut]\n` : '') + this.#tail;
  }
}

interface SpawnOptions {
  cwd: string | undefined;
  env: NodeJS.ProcessEnv;
  stdin?: string;
  timeout?: { ms: number; clock: Clock };
  signal: AbortSignal;
  onOutput: (text: string) => void;
}

/** Rejects if the program cannot start. A timeout or an interrupt kills its process group, and sets `stopped`. */
export async function runOnHost(
  program: string,
  args: readonly string[],
  { cwd, env, stdin, timeout, signal, onOutput }: SpawnOptions,
): Promise<{ code: number | null; killedBy: string | null; stopped: boolean }> {
  // In its own session the program cannot reach the terminal, and everything that it starts can be killed with it.
  const child = spawn(program, args, {
    cwd,
    env,
    detached: true,
    stdio: [stdin === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
  });
  const exited = once(child, 'exit');
  const closed = new Promise((resolve) => child.on('close', resolve));
  for (const stream of [child.stdout, child.stderr]) stream?.setEncoding('utf8').on('data', onOutput);
  child.stdin?.on('error', () => {}).end(stdin); // The program may exit without reading its input.

  const ended = await (timeout ? within(timeout.clock, timeout.ms, exited, signal) : untilAborted(exited, signal));
  if (!ended) signalGroup(child.pid, 'SIGKILL');
  await exited;
  await within(systemClock, DRAIN_MS, closed);
  for (const stream of child.stdio) stream?.destroy();
  return { code: child.exitCode, killedBy: child.signalCode, stopped: !ended };
}
