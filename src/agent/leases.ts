// Waiting for what another process holds.
import { codeOf, hashOf, systemClock, within } from '../core/index.js';
import { AUXILIARY, type Journal, type Lease, type StreamInfo } from '../journal/index.js';

/** A lease that lapses wakes nobody. */
const LOOK_AGAIN_MS = 500;

/** Tries `acquire` until the stream's lease is free. Undefined if `signal` aborts before then. */
export async function whenFree<T>(
  journal: Journal,
  stream: string,
  acquire: () => Promise<T>,
  signal?: AbortSignal,
): Promise<{ got: T } | undefined> {
  while (!signal?.aborted) {
    let unsubscribe = () => {};
    const changed = new Promise<void>((wake) => {
      unsubscribe = journal.subscribe(stream, wake);
    });
    try {
      return { got: await acquire() };
    } catch (error) {
      if (codeOf(error) !== 'conversation_busy') throw error;
      await within(systemClock, LOOK_AGAIN_MS, changed, signal);
    } finally {
      unsubscribe();
    }
  }
  return undefined;
}

/** A lock across processes: the lease of a stream that holds nothing. */
export async function lock(
  journal: Journal,
  name: string,
  { namespace, parent }: Pick<StreamInfo, 'namespace' | 'parent'>,
  signal?: AbortSignal,
): Promise<{ waited: boolean; release(): Promise<void> }> {
  const { id } = await journal.open({ id: `${AUXILIARY}lock-${hashOf(name)}`, namespace, parent });
  let tries = 0;
  const acquire = (): Promise<Lease> => {
    tries++;
    return journal.acquire(id);
  };
  const lease = (await whenFree(journal, id, acquire, signal))?.got;
  return { waited: tries > 1, release: async () => lease && journal.release(lease).catch(() => {}) };
}
