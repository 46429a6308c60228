// A run's workers are drawn as a tree of text, both during the run and after it.

import { clip } from '../../core/index.js';
import { describeSpend, type WorkerNode } from '../../workers/index.js';

function workerLine({ id, key, name, status, bill, doing }: WorkerNode): string {
  const label = name === 'worker' || name === key ? clip(key, 40) : `${clip(name, 24)} ${clip(key, 40)}`;
  return [`${label} [${id.slice(0, 8)}]`, status, describeSpend(bill), doing && clip(doing, 200)]
    .filter(Boolean)
    .join(' · ');
}

/** Each worker gets a line. Past `maxSiblings`, those still working are preferred and the rest are only counted. */
export function treeLines(nodes: readonly WorkerNode[], maxSiblings = Infinity, indent = ''): string[] {
  const rank = ({ status, settled }: WorkerNode) =>
    status.startsWith('succeeded') ? 3 : status === 'queued' ? 2 : Number(settled);
  const shown = new Set(
    nodes.toSorted((a, b) => rank(a) - rank(b)).slice(0, nodes.length > maxSiblings ? maxSiblings - 1 : undefined),
  );
  const counts = new Map<string, number>();
  for (const node of nodes) if (!shown.has(node)) counts.set(node.status, (counts.get(node.status) ?? 0) + 1);
  const rest = [...counts].map(([status, count]) => `${count} ${status}`).join('; ');

  const lines = nodes
    .filter((node) => shown.has(node))
    .flatMap((node, index) => {
      const last = index === shown.size - 1 && !rest;
      return [
        `${indent}${last ? '└' : '├'} ${workerLine(node)}`,
        ...treeLines(node.workers, maxSiblings, `${indent}${last ? ' ' : '│'} `),
      ];
    });
  return rest ? [...lines, `${indent}└ and ${rest}`] : lines;
}
