// Follows a run's workers while it goes on.

import { systemClock } from '../../core/index.js';
import type { Journal } from '../../journal/index.js';
import { treeLines } from '../../report/index.js';
import { TreeReader, type WorkerNode } from '../../workers/index.js';
import { footer } from './footer.js';

const REFRESH_MS = 300;

/** As many of the tree's lines as fit in `rows`. */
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
  const over = new AbortController();
  void ended.finally(() => over.abort());
  // If the journal cannot be read, the run meets the same fault and reports it.
  const read = () => reader.read().catch(() => []);
  while (!over.signal.aborted) {
    show(await read());
    await systemClock.sleep(REFRESH_MS, over.signal);
  }
  return read();
}

/** At a terminal, in place at the bottom of stderr. */
export function drawTree(nodes: WorkerNode[]): void {
  const { isTTY, rows } = process.stderr;
  if (isTTY && process.env.TERM !== 'dumb') footer.set(fittedTree(nodes, Math.max(2, Math.floor((rows || 24) / 2))));
}
