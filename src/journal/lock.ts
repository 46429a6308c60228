// Waits for leases and locks that another process holds.
import { codeOf, hashOf, LonghaulError } from '../core/index.js';
import { AUXILIARY, type Journal, type Lease, type StreamInfo } from './journal.js';
import { streamChanges, watch } from './watch.js';

/** Resolves to undefined, instead of rejecting, if another writer has the lease. */
export const ifFree = <T>(acquiring: Promise<T>): Promise<{ got: T } | undefined> =>
  acquiring.then(
    (got) => ({ got }),
    (error: unknown) => (codeOf(error) === 'conversation_busy' ? undefined : Promise.reject(error)),
  );

/** Tries `acquire` until the stream's lease is free. Returns undefined if `signal` aborts first. */
export const whenFree = <T>(journal: Journal, stream: string, acquire: () => Promise<T>, signal?: AbortSignal) =>
  watch([streamChanges(journal, stream)], signal, () => ifFree(acquire()));

/** A lock across processes is the lease of a stream, which is created if need be. */
type LockStream = Pick<StreamInfo, 'id' | 'namespace' | 'parent'>;

/** The id of a stream that holds nothing, and serves only as the lock called `name`. */
export const lockIdOf = (name: string): string => `${AUXILIARY}lock-${hashOf(name)}`;

/** Waits for the lock. Returns undefined if `signal` aborts while someone else holds it. */
export async function lock(
  journal: Journal,
  stream: LockStream,
  signal?: AbortSignal,
): Promise<{ lease: Lease; waited: boolean; release(): Promise<void> } | undefined> {
  const { id } = await journal.open(stream);
  let tries = 0;
  const acquire = () => {
    tries++;
    return journal.acquire(id);
  };
  const lease = (await whenFree(journal, id, acquire, signal))?.got;
  // A failed release can be ignored: the journal retries it, or else the lease expires.
  return lease && { lease, waited: tries > 1, release: () => journal.release(lease).catch(() => {}) };
}

/**
 * Runs `work` under the lock. If `signal` ends the wait, it throws a `conversation_busy` error with the message `busy`.
 * Without `busy`, it throws the signal's reason.
 */
export async function withLock<T>(
  journal: Journal,
  { signal, busy, ...stream }: LockStream & { signal?: AbortSignal; busy?: string },
  work: (lease: Lease) => Promise<T>,
): Promise<T> {
  const held = await lock(journal, stream, signal);
  if (!held) throw busy ? new LonghaulError('conversation_busy', busy) : signal?.reason;
  try {
    return await work(held.lease);
  } finally {
    await held.release();
  }
}
