// Erases whole runs, and only those that nobody could still want to finish.

import { isActive } from '../../conversation/index.js';
import { codeOf } from '../../core/index.js';
import type { Journal, StreamInfo } from '../../journal/index.js';
import type { Archive } from './run-record.js';
import { type ListedRun, listedRun } from './runs.js';

/** Undefined if the run is finished. */
async function reasonToKeep(journal: Journal, { root, workers }: ListedRun): Promise<string | undefined> {
  if (root.approvals.length) return 'it is waiting for an approval';
  // A finished conversation is leased too, while its next turn is being set up or its cache renewed.
  for (const id of [root.id, ...workers]) if (await isActive(journal, id)) return 'it is running';
  return root.resumable ? `it is unfinished (longhaul run --resume ${root.id})` : undefined;
}

interface Pruned {
  run: ListedRun;
  /** Why it stays, if it does. */
  kept?: string;
}

export async function pruneRun(archive: Archive, info: StreamInfo, dryRun: boolean): Promise<Pruned> {
  const run = await listedRun(archive, info);
  if (info.parent) return { run, kept: 'it is a worker, and goes only with its whole run' };
  const kept = await reasonToKeep(archive.journal, run);
  if (kept || dryRun) return { run, kept };
  try {
    await archive.runtime.deleteConversation(info.id);
    return { run };
  } catch (error) {
    if (codeOf(error) === 'conversation_busy') return { run, kept: 'it is running' };
    throw error;
  }
}
