// A process that runs turns from the cluster's task queue.
import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { z } from 'zod';
import { type Job, loadServer } from './cluster/temporal/index.js';
import { functionSchema, LonghaulError, parseOrThrow, scrub, stateFolder, systemClock, within } from './core/index.js';
import { knowledgeSearchTool } from './knowledge/index.js';
import { closeHost, hostOf, type Kit, loadRemote, type RuntimeOptions } from './runtime/index.js';

export interface WorkerOptions {
  /** The tools, checks and models that turns name, and the environment with the keys and the cluster's addresses. */
  runtime?: RuntimeOptions;
  /** How many agents may be at work here at once. 16 unless given. */
  slots?: number;
  /** Gets a line for each turn that ends or moves on, and for each fault. */
  log?: (line: string) => void;
}

export interface Worker {
  taskQueue: string;
  /** Settles once it has stopped. Rejects if Temporal refuses to go on serving it. */
  ended: Promise<void>;
  /**
   * Takes no more work, and hands each turn on once its request or call has ended. What is still running after
   * `graceSecs`, 25 unless given, is stopped as by a crash. It may be called again with less.
   */
  drain(options?: { graceSecs?: number }): Promise<void>;
}

const optionsSchema = z.strictObject({
  runtime: z.unknown().optional(),
  slots: z.int().positive().default(16),
  log: functionSchema.optional(),
});

/** Under the 30 s that Kubernetes gives. */
const GRACE_SECS = 25;

const KITS: Record<string, Kit> = {
  'analysis-step': async (...terms) => (await import('./analysis/pipeline/index.js')).stepKit(...terms),
};

/** Resolves once it is taking work. */
export async function startWorker(options: WorkerOptions = {}): Promise<Worker> {
  const { slots } = parseOrThrow(optionsSchema, options, 'invalid_options', "The worker's options");
  const own = hostOf(options.runtime ?? {});
  // A turn gets only the tools that its sender had, so one more here changes no request.
  const host = { ...own, tools: [...own.tools, knowledgeSearchTool()], kits: KITS };
  const say = (line: string) => options.log?.(scrub(line, host.keys));
  const overdue = new AbortController();
  setMaxListeners(0, overdue.signal);
  const [{ receiveTurn }, { serve }] = await Promise.all([loadRemote(), loadServer()]);

  async function handle(job: Job) {
    const closing = await receiveTurn(host, job, overdue.signal);
    if (closing === 'again') say(`${job.id}: handed on`);
    else if (closing) say(`${job.id}: ${'ending' in closing ? closing.ending.outcome : closing.refusal.message}`);
    return closing === 'again' ? closing : 'done';
  }

  try {
    if (!host.cluster)
      throw new LonghaulError(
        'invalid_setting',
        'A worker needs a cluster. Set LONGHAUL_TEMPORAL_ADDRESS and LONGHAUL_DATABASE_URL.',
      );
    // A process that cannot reach both would only take work and fail it.
    await host.cluster.queue();
    await host.journal.isLeased('');
    const { settings } = host.cluster;
    const cacheFolder = join(stateFolder(host.env), 'cache');
    const server = await serve(settings, { slots, cacheFolder, log: say }, handle);
    const ended = server.ended.finally(() => closeHost(host));
    const stopped = ended.catch(() => {});
    return {
      taskQueue: settings.taskQueue,
      ended,
      async drain({ graceSecs = GRACE_SECS } = {}) {
        server.drain();
        if (!(await within(systemClock, graceSecs * 1000, stopped))) overdue.abort();
        return ended;
      },
    };
  } catch (error) {
    await closeHost(host);
    throw error;
  }
}
