// Puts ids in a Temporal task queue. It knows nothing of what they stand for.
import type { Client } from '@temporalio/client';
import { field, importPeer, systemClock } from '../../core/index.js';
import { PEERS, type QueueSettings, rootCause, unreachable } from './settings.js';

/**
 * `stopped` means that someone cancelled or terminated the workflow in Temporal. `lost` means that it has left the
 * queue in some other way, without failing.
 */
export type QueueStatus = { is: 'open' | 'stopped' | 'lost' } | { is: 'failed'; reason: string };

const CONNECT_MS = 5000;
const CALL_MS = 10_000;
/** How long a server that has answered before may be away. */
const OUTAGE_MS = 120_000;
/** gRPC's codes for a call that was cancelled, timed out, was throttled or aborted, or found no server. */
const TRANSIENT_CODES = new Set<unknown>([1, 4, 8, 10, 14]);
const ACTIVITY_QUEUE = 2;

const isTransient = (error: unknown) => TRANSIENT_CODES.has(field(error, 'cause', 'code') ?? field(error, 'code'));
const isUnknown = (error: unknown) => field(error, 'name') === 'WorkflowNotFoundError';

export class TaskQueue {
  #client: Promise<Client> | undefined;

  constructor(readonly settings: QueueSettings) {}

  /** @internal Fails at once if the server cannot be used. */
  async connect(): Promise<Client> {
    this.#client ??= this.#open();
    return this.#client.catch((error: unknown) => {
      this.#client = undefined;
      throw error;
    });
  }

  /** An id that is in the queue already, or being worked on, is left as it is. */
  async submit(id: string, signal: AbortSignal): Promise<void> {
    const { taskQueue } = this.settings;
    const client = await this.connect();
    for (const due = Date.now() + OUTAGE_MS; !signal.aborted; await systemClock.sleep(500, signal)) {
      try {
        await this.#call(client, () =>
          client.workflow.start('longhaulTurn', {
            taskQueue,
            workflowId: id,
            args: [id],
            workflowIdConflictPolicy: 'USE_EXISTING',
            workflowTaskTimeout: '5 seconds',
          }),
        );
        return;
      } catch (error) {
        if (!isTransient(error) || Date.now() > due) throw unreachable(this.settings, error);
      }
    }
  }

  async cancel(id: string): Promise<void> {
    const client = await this.connect();
    await this.#call(client, () => client.workflow.getHandle(id).cancel());
  }

  /** The status is also `open` while the server cannot be reached. */
  async fetchStatus(id: string): Promise<QueueStatus> {
    const client = await this.connect();
    const handle = client.workflow.getHandle(id);
    try {
      const { name } = (await this.#call(client, () => handle.describe())).status;
      if (name === 'CANCELLED' || name === 'TERMINATED') return { is: 'stopped' };
      if (name === 'FAILED') return { is: 'failed', reason: await handle.result().then(String, rootCause) };
      return { is: name === 'RUNNING' ? 'open' : 'lost' };
    } catch (error) {
      return { is: isUnknown(error) ? 'lost' : 'open' };
    }
  }

  /** Whether any process has asked for work in the last few minutes. */
  async isServed(): Promise<boolean> {
    const { namespace, taskQueue: name } = this.settings;
    const client = await this.connect();
    const { pollers } = await this.#call(client, () =>
      client.workflowService.describeTaskQueue({ namespace, taskQueue: { name }, taskQueueType: ACTIVITY_QUEUE }),
    );
    return pollers.length > 0;
  }

  async close(): Promise<void> {
    await this.#client?.then(({ connection }) => connection.close()).catch(() => {});
  }

  #call<T>(client: Client, call: () => Promise<T>): Promise<T> {
    return client.withDeadline(Date.now() + CALL_MS, call);
  }

  async #open(): Promise<Client> {
    const { namespace } = this.settings;
    const { Client, Connection } = await importPeer(PEERS, () => import('@temporalio/client'));
    const connection = Connection.lazy({
      ...this.settings.connection,
      // The SDK's own retries would end in a timeout, and hide why the server cannot be used.
      interceptors: [],
      // Otherwise gRPC waits ever longer before it tries a server that was away.
      channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 },
    });
    try {
      await connection.withDeadline(Date.now() + CONNECT_MS, () =>
        connection.workflowService.describeNamespace({ namespace }),
      );
    } catch (error) {
      await connection.close();
      throw unreachable(this.settings, error);
    }
    return new Client({ connection, namespace });
  }
}
