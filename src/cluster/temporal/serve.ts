// Takes ids from a Temporal task queue, and tells Temporal that each is still being worked on.
import { setMaxListeners } from 'node:events';
import type { CustomSlotSupplier, SlotInfo, WorkerTuner } from '@temporalio/worker';
import { attempt, codeOf, importPeer, messageOf, Slots } from '../../core/index.js';
import { PEERS, type QueueSettings, unreachable } from './settings.js';
import { workflowBundle } from './workflow-bundle.js';

export interface QueueTask {
  id: string;
  /** Aborts if someone cancels the task in Temporal. */
  cancelled: AbortSignal;
  /** Aborts when this process is to stop. */
  draining: AbortSignal;
  /** Frees the task's slot during `wait`, so that the process can take another task. */
  withoutSlot<T>(wait: () => Promise<T>): Promise<T>;
}

/** `again` puts the id back in the queue. So does an error, a few times, unless its code is `unknown_job`. */
export type Handler = (task: QueueTask) => Promise<'done' | 'again'>;

export interface Server {
  /** Settles once every job has been finished or put back. Rejects if Temporal refuses to serve this process. */
  ended: Promise<void>;
  drain(): void;
}

/**
 * Each heartbeat is a write to Temporal's database, and heartbeats are most of its load. The workflow waits 5 s for
 * one.
 */
const HEARTBEAT_MS = 2000;
/**
 * Only one poll is kept open, because a paused process is still handed a job for each open poll, and each costs a
 * timeout.
 */
const ONE_POLL = { type: 'simple-maximum', maximum: 1 } as const;

function tunerFor(slots: Slots): WorkerTuner {
  const fixed = { type: 'fixed-size', numSlots: 8 } as const;
  const activities: CustomSlotSupplier<SlotInfo> = {
    type: 'custom',
    async reserveSlot(_, signal) {
      if (await slots.take(signal)) return {};
      throw signal.reason;
    },
    tryReserveSlot: () => null,
    markSlotUsed() {},
    releaseSlot: () => slots.give(),
  };
  return {
    activityTaskSlotSupplier: activities,
    workflowTaskSlotSupplier: fixed,
    localActivityTaskSlotSupplier: fixed,
    nexusTaskSlotSupplier: fixed,
  };
}

/**
 * A task that stops waiting continues at once, even beyond the limit. The slot that it freed may be held by a poll that
 * nothing will answer.
 */
function slotReleaser(slots: Slots): QueueTask['withoutSlot'] {
  let waits = 0;
  return async (wait) => {
    if (waits++ === 0) slots.give();
    try {
      return await wait();
    } finally {
      if (--waits === 0) slots.overdraw();
    }
  };
}

export async function serve(
  settings: QueueSettings,
  options: { slots: number; cacheFolder: string; log(line: string): void },
  handle: Handler,
): Promise<Server> {
  const [{ DefaultLogger, NativeConnection, Runtime, Worker }, { ApplicationFailure, Context }] = await importPeer(
    PEERS,
    () => Promise.all([import('@temporalio/worker'), import('@temporalio/activity')]),
  );
  // This throws if the program has already set Temporal up, and then the program's settings stay.
  attempt(() =>
    Runtime.install({
      shutdownSignals: [],
      logger: new DefaultLogger('ERROR', ({ message }) => options.log(`Temporal: ${message}`)),
      telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
    }),
  );
  const slots = new Slots(options.slots);
  const draining = new AbortController();
  setMaxListeners(0, draining.signal);

  async function work(id: string) {
    const context = Context.current();
    const cancelled = new AbortController();
    // Temporal also gives up on a job whose heartbeats it has missed. That job goes on for as long as it has its lease.
    context.cancelled.catch(() => context.cancellationDetails?.cancelRequested && cancelled.abort());
    const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
    try {
      return await handle({
        id,
        cancelled: cancelled.signal,
        draining: draining.signal,
        withoutSlot: slotReleaser(slots),
      });
    } catch (error) {
      const message = messageOf(error);
      options.log(`${id}: ${message}`);
      throw ApplicationFailure.create({ message, nonRetryable: codeOf(error) === 'unknown_job' });
    } finally {
      clearInterval(heartbeat);
    }
  }

  const bundle = await workflowBundle(options.cacheFolder);
  const refused = (error: unknown) => Promise.reject(unreachable(settings, error));
  const connection = await NativeConnection.connect(settings.connection).catch(refused);
  const worker = await Worker.create({
    connection,
    namespace: settings.namespace,
    taskQueue: settings.taskQueue,
    workflowBundle: bundle,
    activities: { work },
    tuner: tunerFor(slots),
    activityTaskPollerBehavior: ONE_POLL,
    workflowTaskPollerBehavior: ONE_POLL,
    // No workflow is cached. A workflow is idle for nearly all its life, and replaying its few steps is faster than
    // timing out on the cache of a dead process.
    maxCachedWorkflows: 0,
    maxHeartbeatThrottleInterval: HEARTBEAT_MS,
  }).catch((error: unknown) => connection.close().then(() => refused(error)));
  return {
    ended: worker
      .run()
      .catch(refused)
      .finally(() => connection.close()),
    drain() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      draining.abort();
    },
  };
}
