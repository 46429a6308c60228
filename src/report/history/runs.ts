// Runs as a list, each with what its workers spent.

import { addBill, costUsdOf, emptyBill } from '../../conversation/index.js';
import { atLeast, clip, columns, duration } from '../../core/index.js';
import type { Bill, StreamInfo } from '../../journal/index.js';
import type { Overview } from '../../runtime/index.js';
import { usageJson } from '../report.js';
import { statusOf } from '../text/summary.js';
import { treeOf } from '../text/tree.js';
import { descendantsOf } from './find-run.js';
import type { Archive } from './run-record.js';

export interface ListedRun {
  root: Overview;
  /** Their ids, at every depth. */
  workers: string[];
  /** The root's overview has only what its workers had spent when they last settled or paused. */
  bill: Bill;
}

export async function listedRun({ runtime, journal }: Archive, info: StreamInfo): Promise<ListedRun> {
  const root = await runtime.conversation(info.id);
  const workers = (await descendantsOf(journal, info)).map(({ id }) => id);
  const bill = {
    ...emptyBill(),
    usage: { ...root.usage },
    knownUsd: root.knownCostUsd,
    unknownRequests: Number(root.costUsd === null),
  };
  for (const { uncounted } of workers.length ? await treeOf(journal, info) : []) addBill(bill, uncounted);
  return { root, workers, bill };
}

export function runJson({ root, workers, bill }: ListedRun): Record<string, unknown> {
  const { knownUsd, usage } = bill;
  return {
    id: root.id,
    title: root.title,
    status: root.status,
    resumable: root.resumable,
    pending_approvals: root.approvals.length,
    folder: root.folder ?? null,
    model: root.model,
    turns: root.turns,
    workers: workers.length,
    updated_at: new Date(root.updatedAt).toISOString(),
    cost_usd: costUsdOf(bill),
    known_cost_usd: knownUsd,
    usage: usageJson(usage),
  };
}

export function runLines(runs: readonly ListedRun[], now: number, withFolders: boolean): string[] {
  const rows = runs.map((run) => {
    const { id, updatedAt, turns, folder = '', title } = run.root;
    const { knownUsd, unknownRequests } = run.bill;
    const place = withFolders ? [clip(folder, 200)] : [];
    return [
      id,
      `${duration(now - updatedAt)} ago`,
      statusOf(run.root),
      String(turns),
      atLeast(knownUsd, !unknownRequests),
      ...place,
      clip(title, 60),
    ];
  });
  return columns(
    [['ID', 'USED', 'STATUS', 'TURNS', 'COST', ...(withFolders ? ['FOLDER'] : []), 'TASK'], ...rows],
    [3, 4],
  );
}
