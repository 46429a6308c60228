// A run for the terminal. The bill comes last, where it stays on the screen.
import { clip, columns, counted, describeCost, dollars, percent, whole } from '../../core/index.js';
import type { Break } from '../history/breaks.js';
import { type Costs, SCENARIO_WORDS, SCENARIOS } from '../history/costs.js';
import type { CallRecord, Step } from '../history/read.js';
import type { RunRecord } from '../history/run-record.js';
import type { Remark } from './remarks.js';
import { breaksLine, caveatsOf, comparisonOf, headOf, tokensLine } from './summary.js';
import { treeLines } from './tree.js';

const WIDTH = 160;
const DEAREST = 5;
const SIBLINGS = 20;

/** Every line of a text is indented, so that none of them can pass for one of ours. */
const indented = (text: string | undefined, by = '  ') =>
  text?.trim()
    ? text
        .trimEnd()
        .split('\n')
        .map((line) => by + line)
    : [];

function remarkLines({ tone, title, text }: Remark, full: boolean): string[] {
  const head = `${tone === 'bad' ? '!' : '·'} ${title}`;
  return full ? [head, ...indented(text, '    ')] : [text ? `${head}: ${clip(text, WIDTH)}` : head];
}

function callLines({ id, title, input, result, remarks, nested }: CallRecord, full: boolean): string[] {
  const failure = result?.isError && !full ? [`! ${clip(result.text, WIDTH)}`] : [];
  const details = [
    ...(full ? indented(input, '') : []),
    ...remarks.flatMap((remark) => remarkLines(remark, full)),
    ...nested.flatMap((call) => callLines(call, full)),
    ...(full ? indented(result?.text, result?.isError ? '! ' : '| ') : failure),
  ];
  return [`> ${title}  [${id}${result ? '' : ', no result'}]`, ...details.map((line) => `    ${line}`)];
}

function stepLines(step: Step, breaks: ReadonlyMap<number, Break>, full: boolean): string[] {
  if (step.kind === 'remark') return remarkLines(step, full);
  if (step.kind === 'user') return ['', step.label, ...indented(step.text), ''];
  const { usage, usd } = step.request.charge;
  const broke = breaks.get(step.round);
  const purpose = step.request.purpose === 'summary' ? ', a summary' : '';
  return [
    `Round ${step.round}${purpose} · ${tokensLine(usage)} · ${describeCost({ costUsd: usd })}`,
    ...(broke
      ? [`  ${broke.kind === 'planned' ? '·' : '!'} Cache: ${clip(broke.reason, 2 * WIDTH)} (${dollars(broke.usd)})`]
      : []),
    ...indented(full ? step.reasoning : '', '  ~ '),
    ...indented(step.text),
    ...step.calls.flatMap((call) => callLines(call, full)).map((line) => `  ${line}`),
  ];
}

function dearestLines({ results }: Costs): string[] {
  const rows = results
    .slice(0, DEAREST)
    .map(({ call, tokens, rounds, usd }) => [
      '',
      dollars(usd),
      `${whole(tokens)} tokens × ${counted(rounds, 'round')}`,
      `${call.title}  [${call.id}]`,
    ]);
  return rows.length ? ['', 'The results that cost most', ...columns(rows, [1])] : [];
}

function billLines({ totals, breaks, workers }: RunRecord): string[] {
  const { usage } = totals.bill;
  const rows = (totals.compared ? SCENARIOS : (['paid'] as const)).map((scenario) => {
    const { cost, times } = comparisonOf(totals, scenario);
    return [SCENARIO_WORDS[scenario], cost, times];
  });
  const tokens = usage.inputTokens
    ? `${tokensLine(usage)} (${percent(usage.cacheReadTokens, usage.inputTokens)} from cache)`
    : tokensLine(null);
  const lines = [
    `${counted(totals.rounds, 'round')} · ${tokens}`,
    breaksLine(breaks),
    ...columns(rows, [1, 2]),
    ...caveatsOf(totals),
  ];
  return ['', workers.length ? 'The bill, workers included' : 'The bill', ...lines.flatMap((line) => indented(line))];
}

/** `full` adds arguments, results, reasoning and every worker. The lines still have to be made printable. */
export function showLines(run: RunRecord, full: boolean): string[] {
  const { root, tree } = run;
  const { status, facts } = headOf(run);
  const breaks = new Map(root.costs.breaks.map((broke) => [broke.round, broke]));
  return [
    `${root.id} · ${status}`,
    facts,
    ...root.story.steps.flatMap((step) => stepLines(step, breaks, full)),
    ...dearestLines(root.costs),
    ...(tree.length
      ? ['', 'Workers (longhaul show ID for each)', ...treeLines(tree, full ? Infinity : SIBLINGS, '  ')]
      : []),
    ...billLines(run),
  ];
}
