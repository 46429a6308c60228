// A run's workers as lines of text.

import { clip } from '../../core/index.js';
import type { Journal, StreamInfo } from '../../journal/index.js';
import { describeSpend, TreeReader, type WorkerNode } from '../../workers/index.js';

export const treeOf = (journal: Journal, info: StreamInfo): Promise<WorkerNode[]> =>
  new TreeReader(journal, info).read();

function lineOf({ id, key, name, status, bill, doing }: WorkerNode): string {
  const label = name === 'worker' || name === key ? clip(key, 40) : `${clip(name, 24)} ${clip(key, 40)}`;
  return [`${label} [${id.slice(0, 8)}]`, status, describeSpend(bill), doing && clip(doing, 200)]
    .filter(Boolean)
    .join(' · ');
}

/** A line for each worker. Of more than `most` siblings, those at work are shown first and the rest are counted. */
export function treeLines(nodes: readonly WorkerNode[], most = Infinity, indent = ''): string[] {
  const rank = ({ status, settled }: WorkerNode) =>
    status.startsWith('succeeded') ? 3 : status === 'queued' ? 2 : Number(settled);
  const shown = new Set(
    nodes.toSorted((a, b) => rank(a) - rank(b)).slice(0, nodes.length > most ? most - 1 : undefined),
  );
  const counts = new Map<string, number>();
  for (const node of nodes) if (!shown.has(node)) counts.set(node.status, (counts.get(node.status) ?? 0) + 1);
  const rest = [...counts].map(([status, count]) => `${count} ${status}`).join('; ');

  const lines = nodes
    .filter((node) => shown.has(node))
    .flatMap((node, index) => {
      const last = index === shown.size - 1 && !rest;
      return [
        `${indent}${last ? '└' : '├'} ${lineOf(node)}`,
        ...treeLines(node.workers, most, `${indent}${last ? ' ' : '│'} `),
      ];
    });
  return rest ? [...lines, `${indent}└ and ${rest}`] : lines;
}
