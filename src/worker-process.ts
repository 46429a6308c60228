// `longhaul/cluster`: gives the cluster's server a runtime's services, and the tools that Longhaul's own layers add.
import { z } from 'zod';
import type { ExtensionFactory } from './agent/index.js';
import { loadServer, type Worker } from './cluster/index.js';
import { functionSchema, parseOrThrow } from './core/index.js';
import { knowledgeSearchTool } from './knowledge/index.js';
import { openServices, type RuntimeOptions } from './runtime/index.js';

export type { Worker } from './cluster/index.js';

export interface WorkerOptions {
  /**
   * The tools, checks and models that turns may name, and the environment with the API keys and the cluster's
   * addresses.
   */
  runtime?: RuntimeOptions;
  /** How many agents may work in this process at once. The default is 16. */
  slots?: number;
  /** Receives a line for each turn that ends or moves to another process, and for each fault. */
  log?: (line: string) => void;
}

const optionsSchema = z.strictObject({
  runtime: z.unknown().optional(),
  slots: z.int().positive().default(16),
  log: functionSchema.optional(),
});

const EXTENSION_FACTORIES: Record<string, ExtensionFactory> = {
  'analysis-step': async (...args) => (await import('./analysis/pipeline/index.js')).createStepExtensions(...args),
};

/** Starts a worker process, and resolves once it is taking work. */
export async function startWorker(options: WorkerOptions = {}): Promise<Worker> {
  const { slots } = parseOrThrow(optionsSchema, options, 'invalid_options', "The worker's options");
  const { services: own, close } = openServices(options.runtime ?? {});
  // A turn gets only the tools that its sender had, so registering one more tool here changes no request.
  const services = { ...own, tools: [...own.tools, knowledgeSearchTool()], extensionFactories: EXTENSION_FACTORIES };
  try {
    const { serveTurns } = await loadServer();
    return await serveTurns(services, { slots, log: options.log, onEnd: close });
  } catch (error) {
    await close();
    throw error;
  }
}
