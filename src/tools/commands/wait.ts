// Waits for a command inside one tool call, so that waiting costs no rounds.
import { createContext, Script } from 'node:vm';
import { type Clock, within } from '../../core/index.js';
import type { Command } from '../../workspace/index.js';

export const MAX_WAIT_SECS = 600;
export const DEFAULT_PATIENCE_SECS = 15;
/** The default wait doubles at most this many times: from 15 s to 240 s. */
const MAX_DOUBLINGS = 4;
/** How much earlier output a pattern may still match in, since output arrives in arbitrary pieces. */
const OVERLAP_CHARS = 4096;
const MATCH_TIMEOUT_MS = 1000;

const silentPolls = new WeakMap<Command, number>();

interface Waiter {
  clock: Clock;
  signal: AbortSignal;
}

/**
 * Waits until the command exits, `wakes` accepts a piece of its output, or `secs` pass. Returns true if `wakes` did.
 */
async function waitForOutput(
  command: Command,
  secs: number,
  { clock, signal }: Waiter,
  wakes?: (text: string) => boolean,
): Promise<boolean> {
  let [woken, unwatch] = [false, () => {}];
  const output = new Promise<void>((resolve) => {
    unwatch = command.watch((text) => {
      silentPolls.delete(command);
      woken ||= wakes?.(text) ?? false;
      if (woken) resolve();
    });
  });
  await within(clock, secs * 1000, Promise.race([command.ended, output]), signal);
  unwatch();
  return woken;
}

/**
 * Waits twice as long after each poll that saw no output. Output resets the wait, and is then collected for up to
 * `baseSecs` instead of being returned at once.
 */
async function waitWithBackoff(command: Command, baseSecs: number, waiter: Waiter): Promise<void> {
  const silent = silentPolls.get(command) ?? 0;
  const patience = baseSecs * 2 ** Math.min(silent, MAX_DOUBLINGS);
  const start = waiter.clock.now();
  const printed = await waitForOutput(command, patience, waiter, () => true);
  if (printed) await waitForOutput(command, Math.min(baseSecs, patience - (waiter.clock.now() - start) / 1000), waiter);
  else silentPolls.set(command, silent + 1);
}

/**
 * Returns a function that looks for `pattern` in output as it arrives. A pattern that is not a valid regular
 * expression, or that takes too long to match, is treated as plain text.
 */
function createMatcher(pattern: string): (text: string) => boolean {
  let [recent, literal] = ['', false];
  // The VM context is reused. Heavy output comes in tens of thousands of pieces, and a context for each would take more
  // memory than the output.
  const context = createContext({ pattern });
  const script = new Script('new RegExp(pattern, "m").test(recent)');
  return (text) => {
    recent = recent.slice(-OVERLAP_CHARS) + text;
    if (recent.includes(pattern)) return true;
    try {
      context.recent = recent;
      return !literal && script.runInContext(context, { timeout: MATCH_TIMEOUT_MS }) === true;
    } catch {
      literal = true;
      return false;
    }
  };
}

export async function waitFor(
  command: Command,
  wait: { secs?: number; until?: string; patienceSecs: number },
  waiter: Waiter,
): Promise<void> {
  if (wait.secs === undefined && !wait.until) return waitWithBackoff(command, wait.patienceSecs, waiter);
  await waitForOutput(
    command,
    Math.min(wait.secs ?? MAX_WAIT_SECS, MAX_WAIT_SECS),
    waiter,
    wait.until ? createMatcher(wait.until) : undefined,
  );
}
