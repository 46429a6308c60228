// When to send a failed request again.
import type { Failure } from './model.js';

const FIRST_DELAY_MS = 500;
const LONGEST_DELAY_MS = 60_000;
/** However soon a server asks for a retry, the pause is at least this share of the time already waited. */
const LEAST_SHARE_OF_WAIT = 0.1;

/** How many retries each kind of failure gets, and by what factor the pauses between them grow. */
const POLICIES = {
  /** The request was turned away, which costs nothing. */
  outage: { retries: Infinity, growth: 2, longestMs: LONGEST_DELAY_MS },
  /** The request broke and may have been billed, so a few retries are spread over the whole wait. */
  broken: { retries: 9, growth: 3, longestMs: Infinity },
  /** The reply was billed, and waiting is unlikely to bring a better one. */
  incomplete: { retries: 3, growth: 2, longestMs: Infinity },
  /** An address that has never answered is more likely mistyped than down. */
  neverConnected: { retries: 2, growth: 2, longestMs: Infinity },
  /** The connection broke, and the address has never answered. */
  hungUp: { retries: 4, growth: 2, longestMs: Infinity },
};
type RetryKind = keyof typeof POLICIES;

function retryKind({ kind, partial }: Failure): RetryKind | undefined {
  if (kind === 'transient') return partial ? 'broken' : 'outage';
  if (kind === 'unreachable') return partial ? 'hungUp' : 'neverConnected';
  return kind === 'incomplete' ? kind : undefined;
}

/** Schedules the retries of one request. Their pauses add up to at most `patienceMs`. */
export class Retries {
  waitedMs = 0;
  readonly #made = new Map<RetryKind, number>();

  constructor(private readonly patienceMs: number) {}

  /**
   * Returns the pause before the next attempt, or undefined to give up. For a transient failure it also returns how
   * much waiting time is left.
   */
  after(failure: Failure): { retryInMs: number; waitLeftMs?: number } | undefined {
    const policy = retryKind(failure);
    if (!policy) return undefined;
    const { retries, growth, longestMs } = POLICIES[policy];
    const [made, leftMs] = [this.#made.get(policy) ?? 0, this.patienceMs - this.waitedMs];
    const asked = failure.retryAfterMs;
    if (made >= retries || leftMs <= 0 || (asked ?? 0) > leftMs) return undefined;

    const jitter = 1 - Math.random() / 4;
    const backOff = Math.min(FIRST_DELAY_MS * growth ** made, longestMs) * jitter;
    const least = Math.min(this.waitedMs * LEAST_SHARE_OF_WAIT, LONGEST_DELAY_MS);
    const retryInMs = Math.ceil(Math.min(asked === undefined ? backOff : Math.max(asked, least, 1), leftMs));
    this.#made.set(policy, made + 1);
    this.waitedMs += retryInMs;
    return { retryInMs, waitLeftMs: failure.kind === 'transient' ? leftMs : undefined };
  }
}
