// The tree of workers, and a section for each of those that spent most.

import { atLeast, clip, counted, whole } from '../../core/index.js';
import type { WorkerNode } from '../../workers/index.js';
import type { Chapter, RunRecord } from '../history/run-record.js';
import { sectionsOf } from './chapter.js';
import { type Html, longTable, markup } from './html.js';

const SHOWN = 12;
const MAX_SECTIONS = 40;
/** The section that passes this is the last. */
const MAX_SECTION_ROUNDS = 5000;

const flattened = (nodes: readonly WorkerNode[], depth = 0): { node: WorkerNode; depth: number }[] =>
  nodes.flatMap((node) => [{ node, depth }, ...flattened(node.workers, depth + 1)]);

const labelOf = ({ name, key }: WorkerNode) => clip(name === 'worker' ? key : `${name} ${key}`, 80);

function dearest(workers: readonly Chapter[]): Chapter[] {
  const chosen: Chapter[] = [];
  let rounds = 0;
  const billOf = ({ costs }: Chapter) => costs.totals.bill;
  for (const worker of workers.toSorted(
    (a, b) => billOf(b).knownUsd - billOf(a).knownUsd || billOf(b).usage.inputTokens - billOf(a).usage.inputTokens,
  )) {
    if (chosen.length === MAX_SECTIONS || rounds > MAX_SECTION_ROUNDS) break;
    chosen.push(worker);
    rounds += worker.costs.rounds.length;
  }
  return chosen;
}

function section(worker: Chapter, label: string): Html {
  const { id, story, costs } = worker;
  const { bill, rounds } = costs.totals;
  const task = story.steps.find(({ kind }) => kind === 'user')?.text ?? '';
  return markup`<details class="stretch worker" id="w${id}"><summary><b>${label}</b><span class="quiet">${clip(task, 160)}</span>
    <span>${counted(rounds, 'round')} · ${atLeast(bill.knownUsd, !bill.unknownRequests)}</span></summary>
    <div>${sectionsOf(worker, `w${id}-`).map(({ title, body }) => markup`<h3>${title}</h3>${body}`)}</div></details>`;
}

export function workersSection({ tree, workers }: RunRecord): Html {
  const nodes = flattened(tree);
  const labels = new Map(nodes.map(({ node }) => [node.id, labelOf(node)]));
  const chosen = dearest(workers);
  const rows = nodes.map(({ node, depth }) => {
    const { id, status, settled, doing, bill } = node;
    const tone = status === 'succeeded, checked' ? 'good' : settled && !status.startsWith('succeeded') && 'bad';
    const label = chosen.some((worker) => worker.id === id)
      ? markup`<a href="#w${id}">${labelOf(node)}</a>`
      : labelOf(node);
    return [
      markup`<span class="branch">${depth > 0 && `${'    '.repeat(depth - 1)}└ `}</span>${label}`,
      markup`<span class="badge ${tone}">${status}</span> ${clip(doing ?? '', 120)}`,
      markup`<code>${id}</code>`,
      whole(bill.rounds),
      atLeast(bill.knownUsd, !bill.unknownRequests),
    ];
  });
  const rest = chosen.length < workers.length && markup` For any other: <code>longhaul report ID --html FILE</code>`;
  return markup`${longTable(['Worker', 'State', 'Id', '#Rounds', '#Cost, with its workers'], rows, SHOWN)}
    <details class="more"${chosen.length <= SHOWN && markup` open`}><summary>${rest ? `The ${chosen.length} that spent most` : 'Each worker'}, in full</summary>
    <p class="quiet">The dearest first, each with only its own requests.${rest}</p>
    ${chosen.map((worker) => section(worker, labels.get(worker.id) ?? worker.id))}</details>`;
}
