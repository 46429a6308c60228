import { setTimeout } from 'node:timers/promises';

export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Resolves after `ms`, or as soon as `signal` aborts. It never rejects. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

/** Node fires a timer at once if its delay is longer than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms, signal) => setTimeout(Math.min(Math.max(ms, 0), LONGEST_TIMER_MS), undefined, { signal }).catch(() => {}),
};

/** Waits for `work`, but only until `signal` aborts. Tells whether the work ended first. */
export async function untilAborted(work: Promise<unknown>, signal: AbortSignal | undefined): Promise<boolean> {
  let stop = () => {};
  const aborted = new Promise<boolean>((resolve) => {
    stop = () => resolve(false);
  });
  if (signal?.aborted) stop();
  signal?.addEventListener('abort', stop);
  try {
    return await Promise.race([work.then(() => true), aborted]);
  } finally {
    signal?.removeEventListener('abort', stop);
  }
}

/** Waits for `work`, but no longer than `ms` or until `signal` aborts. Tells whether the work ended first. */
export async function within(clock: Clock, ms: number, work: Promise<unknown>, signal?: AbortSignal): Promise<boolean> {
  const timer = new AbortController();
  let ended = false;
  try {
    await untilAborted(Promise.race([work.then(() => (ended = true)), clock.sleep(ms, timer.signal)]), signal);
    return ended;
  } finally {
    timer.abort();
  }
}

/**
 * Aborts with `signal`, or after `ms`. Node 20 can collect an `AbortSignal.timeout` that only `AbortSignal.any` refers
 * to, and it then never fires. A listener keeps it alive.
 */
export function withTimeout(signal: AbortSignal | undefined, ms: number): AbortSignal {
  const timeout = AbortSignal.timeout(ms);
  timeout.addEventListener('abort', () => {}, { once: true });
  return signal ? AbortSignal.any([signal, timeout]) : timeout;
}
