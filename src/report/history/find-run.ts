// These functions find a run from what a user typed, and the workers beneath it.

import { DEFAULT_NAMESPACE } from '../../agent/index.js';
import { clip, LonghaulError } from '../../core/index.js';
import type { Journal, ListedStream, StreamInfo } from '../../journal/index.js';
import { TreeReader, type WorkerNode } from '../../workers/index.js';

const MAX_NAMED = 5;

async function listWorkers(journal: Journal, leads: readonly StreamInfo[]): Promise<ListedStream[]> {
  const found: ListedStream[][] = [];
  for (const { id, namespace } of leads) found.push(await journal.list(namespace, { parent: id }));
  return found.flat();
}

/** Workers are listed a level at a time, so a lead always comes before its workers. */
export async function listDescendants(journal: Journal, info: StreamInfo): Promise<ListedStream[]> {
  const levels = [await listWorkers(journal, [info])];
  for (const level of levels) if (level.length) levels.push(await listWorkers(journal, level));
  return levels.flat();
}

/** The start of an id is enough if nothing else begins so. Runs are looked at before their workers. */
export async function findRun(journal: Journal, typed: string): Promise<StreamInfo> {
  const exact = await journal.find(DEFAULT_NAMESPACE, { id: typed });
  let level = await journal.list(DEFAULT_NAMESPACE);
  for (; level.length; level = await listWorkers(journal, level)) {
    const [first, ...others] = level.filter(({ id }) => (exact ? id === typed : id.startsWith(typed)));
    if (!first) continue;
    if (others.length === 0) return first;
    const ids = [first, ...others].slice(0, MAX_NAMED).map(({ id }) => id);
    throw new LonghaulError(
      'ambiguous_id',
      `${others.length + 1} ids begin with ${typed}, such as ${ids.join(', ')}. Give more of the id.`,
    );
  }
  throw new LonghaulError(
    'no_conversation',
    `No run has an id that begins with ${clip(typed, 80)}. See: longhaul runs --all`,
  );
}

export async function findLatestRun(journal: Journal, folder: string): Promise<StreamInfo> {
  const info = await journal.find(DEFAULT_NAMESPACE, { folder });
  if (info) return info;
  throw new LonghaulError('no_conversation', 'This folder has no runs. Give an id from: longhaul runs --all');
}

export const readWorkerTree = (journal: Journal, info: StreamInfo): Promise<WorkerNode[]> =>
  new TreeReader(journal, info).read();
