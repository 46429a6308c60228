// Which failures, and which seconds, are the agent's own.

import type { RunResult } from '../../agent/index.js';
import type { Entry, Journal } from '../../journal/index.js';

/** These are resumable, as a service's faults are, but come of how the agent behaves or is configured. */
const AGENTS_OWN = ['context_overflow', 'no_progress'];
const FRUITLESS = ['request_started', 'request_failed', 'turn_finished'];
/** More than a round's retries come to. */
const TAIL = 512;

/** A conversation's last entry that got anything done, and all that follow it. */
export async function tailOf(journal: Journal, conversation: string | undefined): Promise<Entry[]> {
  const last = conversation && (await journal.last(conversation));
  const tail = last ? await journal.read(conversation, Math.max(0, last.seq - TAIL), TAIL) : [];
  return tail.slice(
    Math.max(
      0,
      tail.findLastIndex(({ event }) => !FRUITLESS.includes(event.type)),
    ),
  );
}

/** Whether a run failed for a reason that says nothing of its agent. */
export const isServiceFailure = ({ failedIn = 'work', error }: RunResult): boolean =>
  failedIn !== 'work' && !AGENTS_OWN.includes(error?.code ?? '');

export function isServiceFault(result: RunResult, tail: readonly Entry[]): boolean {
  const { outcome, error } = result;
  if (error?.code === 'max_time')
    return tail.some(({ event }) => event.type === 'request_failed' && event.retryInMs !== undefined);
  return outcome === 'interrupted' || isServiceFailure(result);
}
