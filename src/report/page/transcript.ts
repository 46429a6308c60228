// A long transcript is cut into collapsed groups of rounds, which a browser does not lay out until one is opened.
import { clip, describeCost, dollars, utc, wholeNumber } from '../../core/index.js';
import type { CacheBreak } from '../history/breaks.js';
import type { Costs } from '../history/costs.js';
import type { CallRecord, ConversationHistory, HistoryItem } from '../history/read.js';
import type { Remark } from '../text/remarks.js';
import { describeTotalCost, tokensLine } from '../text/summary.js';
import { type Html, markup } from './html.js';
import { breakBadge } from './tables.js';

type Round = Extract<HistoryItem, { kind: 'round' }>;

/** A browser drops a line break that directly follows the tag, so it is given one to drop. */
const pre = (text: string | undefined, kind = '') => text && markup`<pre class="${kind}">${'\n'}${text}</pre>`;

const remark = ({ tone, title, text }: Remark) => markup`<div class="remark ${tone}"><b>${title}</b>${pre(text)}</div>`;

function call({ id, title, input, result, remarks, nested }: CallRecord, prefix: string): Html {
  const state = !result ? 'no result' : result.isError && 'failed';
  const failures = nested.filter((inner) => inner.result?.isError).length;
  return markup`<details class="call" id="${prefix}${id}"><summary><code>${title}</code>
    ${state && markup`<span class="badge bad">${state}</span>`}
    ${remarks.map(({ tone, title: words }) => markup`<span class="badge ${tone}">${words}</span>`)}
    ${nested.length > 0 && markup`<span class="badge">calls: ${nested.length}${failures > 0 && `, ${failures} failed`}</span>`}
    <span class="id">${id}</span></summary>
    ${pre(input, 'input')}${remarks.map(remark)}${nested.map((inner) => call(inner, prefix))}${pre(result?.text, 'result')}</details>`;
}

function round(
  { round: number, request, text, reasoning, calls }: Round,
  broke: CacheBreak | undefined,
  prefix: string,
): Html {
  const { usage, usd } = request.charge;
  return markup`<article id="${prefix}r${number}">
    <header title="${utc(request.at)}"><a href="#${prefix}r${number}">Round ${wholeNumber(number)}</a> · ${request.purpose === 'summary' && 'a summary · '}${tokensLine(usage)} · ${describeCost({ costUsd: usd })}</header>
    ${broke && markup`<p class="broke">${breakBadge(broke)} ${broke.reason}${broke.usd !== null && ` (${dollars(broke.usd)})`}</p>`}
    ${reasoning && markup`<details class="call"><summary>Reasoning</summary>${pre(reasoning, 'prose')}</details>`}
    ${pre(text, 'prose')}${calls.map((one) => call(one, prefix))}</article>`;
}

/** The items after the last round stay in its group, so that no group is without a round. */
function groupByRounds(steps: readonly HistoryItem[], size: number): HistoryItem[][] {
  const groups: HistoryItem[][] = [[]];
  const last = steps.findLastIndex(({ kind }) => kind === 'round');
  for (const [index, step] of steps.entries()) {
    groups.at(-1)?.push(step);
    if (step.kind === 'round' && step.round % size === 0 && index < last) groups.push([]);
  }
  return groups;
}

export function transcript({ items: steps }: ConversationHistory, costs: Costs, prefix: string): Html {
  const breaks = new Map(costs.breaks.map((broke) => [broke.round, broke]));
  const renderItem = (step: HistoryItem) => {
    if (step.kind === 'round') return round(step, breaks.get(step.round), prefix);
    return step.kind === 'remark'
      ? remark(step)
      : markup`<div class="user"><b>${step.label}</b>${pre(step.text, 'prose')}</div>`;
  };
  const groups = groupByRounds(steps, costs.rounds.length > 1000 ? 200 : 50);
  if (groups.length === 1) return markup`${steps.map(renderItem)}`;

  return markup`${groups.map((group) => {
    const rounds = group.filter((step) => step.kind === 'round');
    const opening = group.find((step) => step.kind !== 'remark' && step.text)?.text ?? '';
    return markup`<details class="stretch"><summary><b>Rounds ${wholeNumber(rounds[0]?.round ?? 0)}–${wholeNumber(rounds.at(-1)?.round ?? 0)}</b>
      <span class="quiet">${clip(opening, 160)}</span><span>${describeTotalCost(rounds.map(({ request }) => request.charge))}</span></summary>
      ${group.map(renderItem)}</details>`;
  })}`;
}
