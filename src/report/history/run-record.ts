// All that the journal knows of a run.

import type { Journal, StreamInfo } from '../../journal/index.js';
import type { Overview, Runtime } from '../../runtime/index.js';
import type { WorkerNode } from '../../workers/index.js';
import { treeOf } from '../text/tree.js';
import type { Break } from './breaks.js';
import { addTotals, type Costs, costsOf, emptyTotals, type Totals } from './costs.js';
import { descendantsOf } from './find-run.js';
import { type Story, storyOf } from './read.js';

export interface Archive {
  runtime: Runtime;
  journal: Journal;
}

/** One conversation, with only its own requests. */
export interface Chapter {
  id: string;
  story: Story;
  costs: Costs;
}

export interface RunRecord {
  overview: Overview;
  /** Set when the root is itself a worker. */
  lead?: string;
  root: Chapter;
  /** At every depth. */
  workers: Chapter[];
  tree: WorkerNode[];
  /** Of the root and its workers, like `breaks`. */
  totals: Totals;
  breaks: Break[];
}

/** Shared among the run's entries, so that a page of any run opens. */
const TEXT_BUDGET_CHARS = 30_000_000;
const MIN_TEXT_CHARS = 600;
const MAX_TEXT_CHARS = 60_000;

export async function recordOf({ runtime, journal }: Archive, info: StreamInfo): Promise<RunRecord> {
  const descendants = await descendantsOf(journal, info);
  const entries = descendants.reduce((sum, { length }) => sum + length, (await journal.last(info.id))?.seq ?? 1);
  const maxChars = Math.min(MAX_TEXT_CHARS, Math.max(MIN_TEXT_CHARS, Math.floor(TEXT_BUDGET_CHARS / entries)));
  const totals = emptyTotals();
  async function chapterOf({ id }: StreamInfo): Promise<Chapter> {
    const story = await storyOf(journal, id, maxChars);
    const costs = costsOf(story);
    addTotals(totals, costs.totals);
    return { id, story, costs };
  }

  const root = await chapterOf(info);
  const workers: Chapter[] = [];
  for (const worker of descendants) workers.push(await chapterOf(worker));
  const breaks = [root, ...workers].flatMap(({ costs }) => costs.breaks);
  const [overview, tree] = [await runtime.conversation(info.id), await treeOf(journal, info)];
  return { overview, lead: info.parent, root, workers, tree, totals, breaks };
}
