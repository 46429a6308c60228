// A worker process: takes turns from the cluster's task queue, and runs them here.
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import type { Services } from '../agent/index.js';
import { LonghaulError, scrub, stateFolder, systemClock, within } from '../core/index.js';
import { ClusterDispatcher } from './dispatcher.js';
import { receiveTurn } from './receive.js';
import { type QueueTask, serve } from './temporal/serve.js';

export interface Worker {
  taskQueue: string;
  /** Settles once the worker process has stopped. Rejects if Temporal refuses to go on serving it. */
  ended: Promise<void>;
  /**
   * Takes no more work, and hands each turn to another process once its request or call has ended. Whatever still runs
   * after `graceSecs` (25 by default) is stopped as if by a crash. It may be called again with a shorter time.
   */
  drain(options?: { graceSecs?: number }): Promise<void>;
}

/** This is less than the 30 s that Kubernetes gives a pod to stop. */
const GRACE_SECS = 25;

/** Resolves once the process is taking work. `onEnd` runs when it has stopped. */
export async function serveTurns(
  services: Services,
  { slots, log, onEnd }: { slots: number; log: ((line: string) => void) | undefined; onEnd: () => Promise<void> },
): Promise<Worker> {
  const { dispatcher } = services;
  if (!(dispatcher instanceof ClusterDispatcher && dispatcher.connection))
    throw new LonghaulError(
      'invalid_setting',
      'A worker needs a cluster. Set LONGHAUL_TEMPORAL_ADDRESS and LONGHAUL_DATABASE_URL.',
    );
  const { connection, startHere } = dispatcher;
  const say = (line: string) => log?.(scrub(line, services.keys));
  const overdue = new AbortController();
  setMaxListeners(0, overdue.signal);

  async function handle(task: QueueTask) {
    const closing = await receiveTurn(services, startHere, task, overdue.signal);
    if (closing === 'again') say(`${task.id}: handed on`);
    else if (closing) say(`${task.id}: ${'ending' in closing ? closing.ending.outcome : closing.refusal.message}`);
    return closing === 'again' ? closing : 'done';
  }

  // A process that cannot reach both the queue and the journal would only take work and fail it.
  await connection.queue();
  await services.journal.isLeased('');
  const cacheFolder = join(stateFolder(services.env), 'cache');
  const server = await serve(connection.settings, { slots, cacheFolder, log: say }, handle);
  const ended = server.ended.finally(onEnd);
  const stopped = ended.catch(() => {});
  return {
    taskQueue: connection.settings.taskQueue,
    ended,
    async drain({ graceSecs = GRACE_SECS } = {}) {
      server.drain();
      if (!(await within(systemClock, graceSecs * 1000, stopped))) overdue.abort();
      return ended;
    },
  };
}
