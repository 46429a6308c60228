// Waiting for what another process holds.
import { codeOf, hashOf } from '../core/index.js';
import { AUXILIARY, type Journal, type StreamInfo } from '../journal/index.js';
import { changesOf, watch } from './watch.js';

/** What `acquiring` gives, or nothing while another has the lease. */
export const ifFree = <T>(acquiring: Promise<T>): Promise<T | undefined> =>
  acquiring.catch((error: unknown) => (codeOf(error) === 'conversation_busy' ? undefined : Promise.reject(error)));

/** A lock across processes: the lease of a stream that holds nothing. */
export async function lock(
  journal: Journal,
  name: string,
  { namespace, parent }: Pick<StreamInfo, 'namespace' | 'parent'>,
  signal?: AbortSignal,
): Promise<{ waited: boolean; release(): Promise<void> }> {
  const { id } = await journal.open({ id: `${AUXILIARY}lock-${hashOf(name)}`, namespace, parent });
  let tries = 0;
  const lease = await watch([changesOf(journal, id)], signal, () => {
    tries++;
    return ifFree(journal.acquire(id));
  });
  return { waited: tries > 1, release: async () => lease && journal.release(lease).catch(() => {}) };
}
