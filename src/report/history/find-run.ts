// From what a user typed to a conversation.

import { DEFAULT_NAMESPACE } from '../../agent/index.js';
import { clip, LonghaulError } from '../../core/index.js';
import type { Journal, ListedStream, StreamInfo } from '../../journal/index.js';

const MAX_NAMED = 5;

async function workersOf(journal: Journal, leads: readonly StreamInfo[]): Promise<ListedStream[]> {
  const found: ListedStream[][] = [];
  for (const { id, namespace } of leads) found.push(await journal.list(namespace, { parent: id }));
  return found.flat();
}

/** Every worker beneath a conversation, a level at a time. */
export async function descendantsOf(journal: Journal, info: StreamInfo): Promise<ListedStream[]> {
  const levels = [await workersOf(journal, [info])];
  for (const level of levels) if (level.length) levels.push(await workersOf(journal, level));
  return levels.flat();
}

/** The start of an id is enough if nothing else begins so. Runs are looked at before their workers. */
export async function findRun(journal: Journal, typed: string): Promise<StreamInfo> {
  const exact = await journal.find(DEFAULT_NAMESPACE, { id: typed });
  let level = await journal.list(DEFAULT_NAMESPACE);
  for (; level.length; level = await workersOf(journal, level)) {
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

export async function latestRun(journal: Journal, folder: string): Promise<StreamInfo> {
  const info = await journal.find(DEFAULT_NAMESPACE, { folder });
  if (info) return info;
  throw new LonghaulError('no_conversation', 'This folder has no runs. Give an id from: longhaul runs --all');
}
