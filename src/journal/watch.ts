// The one way to wait for something that another agent or process will write.
import { untilAborted } from '../core/index.js';
import type { Journal } from './journal.js';

/** Returns the function that unsubscribes. */
export type Subscribe = (wake: () => void) => () => void;

export const changesOf =
  (source: Pick<Journal, 'subscribe'>, stream: string): Subscribe =>
  (wake) =>
    source.subscribe(stream, wake);

/** Calls `look` now and whenever a source wakes it, until it finds something or `signal` aborts. */
export async function watch<T>(
  sources: readonly Subscribe[],
  signal: AbortSignal | undefined,
  look: () => Promise<T | undefined> | T | undefined,
): Promise<T | undefined> {
  let wake = () => {};
  const subscriptions = sources.map((subscribe) => subscribe(() => wake()));
  try {
    for (;;) {
      const changed = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const found = await look();
      if (found !== undefined || !(await untilAborted(changed, signal))) return found;
    }
  } finally {
    for (const unsubscribe of subscriptions) unsubscribe();
  }
}
