// Runs one hook to its end.
import { existsSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { type Clock, messageOf } from '../../core/index.js';
import { Ends, runOnHost } from '../../workspace/index.js';

const KEPT_CHARS = 200_000;

export interface HookEnd {
  /** How it failed, as in "exited with 1". Undefined if it did not. */
  failure: string | undefined;
  output: string;
}

interface Terms {
  stdin: string;
  cwd: string | undefined;
  env: Record<string, string>;
  timeoutMs: number;
  clock: Clock;
  signal: AbortSignal;
}

async function failureOf(command: string, { timeoutMs, clock, ...terms }: Terms, output: Ends) {
  if (terms.signal.aborted) return 'was interrupted';
  const shell = ['/bin/bash', '/usr/bin/bash'].find(existsSync) ?? '/bin/sh';
  // Given a socket for stdin, which is what Node's pipes are, bash would take itself for a remote shell and read .bashrc.
  const args = [...(shell.endsWith('bash') ? ['--norc'] : []), '-c', command];
  const { code, killedBy, stopped } = await runOnHost(shell, args, {
    ...terms,
    timeout: { ms: timeoutMs, clock },
    onOutput: (text) => output.add(text),
  });
  if (stopped) return terms.signal.aborted ? 'was interrupted' : `timed out after ${timeoutMs / 1000} s`;
  if (code === 0) return undefined;
  return killedBy ? `was killed by ${killedBy}` : `exited with ${code}`;
}

/** Never rejects. At the timeout or an interrupt, the hook is killed with its process group. */
export async function runHookProcess(command: string, terms: Terms): Promise<HookEnd> {
  const output = new Ends(KEPT_CHARS, KEPT_CHARS);
  const failure = await failureOf(command, terms, output).catch(
    (error: unknown) => `could not start (${messageOf(error)})`,
  );
  return { failure, output: stripVTControlCharacters(output.text).trim() };
}
