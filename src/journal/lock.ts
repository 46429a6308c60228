// Waiting for what another process holds.
import { codeOf, hashOf } from '../core/index.js';
import { AUXILIARY, type Journal, type StreamInfo } from './journal.js';
import { changesOf, watch } from './watch.js';

/** Undefined while another has the lease. */
export const ifFree = <T>(acquiring: Promise<T>): Promise<{ got: T } | undefined> =>
  acquiring.then(
    (got) => ({ got }),
    (error: unknown) => (codeOf(error) === 'conversation_busy' ? undefined : Promise.reject(error)),
  );

/** Tries `acquire` until the stream's lease is free. Undefined if `signal` aborts before then. */
export const whenFree = <T>(journal: Journal, stream: string, acquire: () => Promise<T>, signal?: AbortSignal) =>
  watch([changesOf(journal, stream)], signal, () => ifFree(acquire()));

/** A lock across processes: the lease of a stream that holds nothing. */
export async function lock(
  journal: Journal,
  name: string,
  { namespace, parent }: Pick<StreamInfo, 'namespace' | 'parent'>,
  signal?: AbortSignal,
): Promise<{ waited: boolean; release(): Promise<void> }> {
  const { id } = await journal.open({ id: `${AUXILIARY}lock-${hashOf(name)}`, namespace, parent });
  let tries = 0;
  const acquire = () => {
    tries++;
    return journal.acquire(id);
  };
  const lease = (await whenFree(journal, id, acquire, signal))?.got;
  return { waited: tries > 1, release: async () => lease && journal.release(lease).catch(() => {}) };
}
