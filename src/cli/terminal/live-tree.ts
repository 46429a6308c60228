// Shows the tree of a run's workers while the run is in progress.

import { systemClock } from '../../core/index.js';
import type { Journal } from '../../journal/index.js';
import { treeLines } from '../../report/index.js';
import { TreeReader, type WorkerNode } from '../../workers/index.js';
import { footer } from './footer.js';

const REFRESH_MS = 300;

/** Returns as many of the tree's lines as fit in `rows`. */
export function fittedTree(nodes: readonly WorkerNode[], rows: number): string[] {
  let lines = treeLines(nodes, rows);
  for (let most = rows - 1; lines.length > rows && most > 1; most = Math.floor(most * 0.7))
    lines = treeLines(nodes, most);
  return lines.slice(0, rows);
}

/** Calls `show` with the tree until `ended` settles, and returns the tree as it ended. */
export async function watchTree(
  journal: Journal,
  id: string,
  ended: Promise<unknown>,
  show: (nodes: WorkerNode[]) => void,
): Promise<WorkerNode[]> {
  const reader = new TreeReader(journal, { id });
  const finished = new AbortController();
  void ended.finally(() => finished.abort());
  // If the journal cannot be read, the run fails in the same way and reports it.
  const read = () => reader.read().catch(() => []);
  while (!finished.signal.aborted) {
    show(await read());
    await systemClock.sleep(REFRESH_MS, finished.signal);
  }
  return read();
}

/** Redraws the tree at the bottom of stderr, if stderr is a terminal. */
export function drawTree(nodes: WorkerNode[]): void {
  const { isTTY, rows } = process.stderr;
  if (isTTY && process.env.TERM !== 'dumb') footer.set(fittedTree(nodes, Math.max(2, Math.floor((rows || 24) / 2))));
}
