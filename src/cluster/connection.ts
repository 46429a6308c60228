// A runtime's connection to a cluster. The Temporal client is loaded only when the first turn is sent.
import { type Env, LonghaulError } from '../core/index.js';
import type { Journal } from '../journal/index.js';
import { queueSettings } from './temporal/settings.js';
import type { TaskQueue } from './temporal/task-queue.js';

export class ClusterConnection {
  #queue: Promise<TaskQueue> | undefined;
  #warned = false;
  readonly #cancelling = new Set<Promise<unknown>>();

  private constructor(readonly settings: NonNullable<ReturnType<typeof queueSettings>>) {}

  /** Returns undefined unless the environment names a cluster. */
  static fromEnv(env: Env, journal: Journal): ClusterConnection | undefined {
    const settings = queueSettings(env);
    if (!settings) return undefined;
    if (journal.shared) return new ClusterConnection(settings);
    throw new LonghaulError(
      'invalid_setting',
      'LONGHAUL_TEMPORAL_ADDRESS is set, but the journal is not on Postgres, so other machines could not read it. Set LONGHAUL_DATABASE_URL, and give no journal file.',
    );
  }

  /** Throws if Temporal cannot be used. */
  async queue(): Promise<TaskQueue> {
    this.#queue ??= import('./temporal/task-queue.js').then(({ TaskQueue }) => new TaskQueue(this.settings));
    const queue = await this.#queue;
    await queue.connect();
    return queue;
  }

  /** Cancels the job's workflow in the background. A failure to reach the server is ignored. */
  cancel(id: string): void {
    const cancelling = this.queue()
      .then((queue) => queue.cancel(id))
      .catch(() => {})
      .finally(() => this.#cancelling.delete(cancelling));
    this.#cancelling.add(cancelling);
  }

  /** Warns if no worker process serves the queue, which would otherwise look like a slow model. It checks only once. */
  async warnIfUnserved(): Promise<void> {
    if (this.#warned) return;
    this.#warned = true;
    if (await (await this.queue()).isServed().catch(() => true)) return;
    const { taskQueue } = this.settings;
    process.emitWarning(`Nothing serves the task queue ${taskQueue} yet, so the work waits. Start: longhaul worker`, {
      code: 'LONGHAUL_NO_WORKER',
    });
  }

  async close(): Promise<void> {
    await Promise.all(this.#cancelling);
    await (await this.#queue)?.close();
  }
}
