// Renders an evaluation as JUnit XML, with a test suite for each variant and a test for each attempt.
import { abridged, clip } from '../../core/index.js';
import { type Html, markup } from '../../report/index.js';
import { type AttemptResult, deniedCounts, describeDenied, type Evaluation, groupedBy } from '../eval/index.js';
import { sumOf } from '../stats/index.js';
import { leaderboardOf, type Standing } from './board.js';

const MAX_TEXT_CHARS = 10_000;

/** One planned attempt. `attempt` is undefined if the evaluation stopped before it. */
type Slot = { name: string; attempt: AttemptResult | undefined };

function counts(slots: readonly Slot[]): Html {
  const attempts = slots.flatMap(({ attempt }) => attempt ?? []);
  const failures = attempts.filter(({ status }) => status === 'failed').length;
  const errors = attempts.filter(({ status }) => status.endsWith('_error')).length;
  const time = sumOf(attempts.map(({ seconds }) => seconds)).toFixed(3);
  return markup`tests="${slots.length}" failures="${failures}" errors="${errors}" time="${time}"`;
}

function outcomeOf(attempt: AttemptResult | undefined): Html {
  if (!attempt) return markup`<skipped message="The evaluation stopped before this attempt."/>`;
  const { status, score, feedback, error, text, conversation } = attempt;
  const tag = status === 'failed' ? 'failure' : 'error';
  const details = abridged([error?.message, feedback].filter(Boolean).join('\n'), MAX_TEXT_CHARS);
  const message = clip(details, 200) || `Scored ${score}`;
  const problem = status !== 'passed' && markup`<${tag} type="${status}" message="${message}">${details}</${tag}>`;
  const denied = attempt.denied ? `Denied calls: ${describeDenied(deniedCounts([attempt]))}\n` : '';
  return markup`${problem}<system-out>${`Conversation ${conversation}\n${denied}${abridged(text, MAX_TEXT_CHARS)}`}</system-out>`;
}

function properties({ model, quality, interval, n, costUsd, cacheShare, seconds, denied }: Standing): Html {
  const figures = {
    model,
    quality,
    quality_low: interval[0],
    quality_high: interval[1],
    cases: n,
    cost_usd: costUsd,
    cache_share: cacheShare,
    median_seconds: seconds?.median,
    denied_calls: sumOf(Object.values(denied)),
  };
  const all = Object.entries(figures).map(
    ([name, value]) => markup`<property name="${name}" value="${value ?? 'unknown'}"/>`,
  );
  return markup`<properties>${all}</properties>`;
}

/** An agent's failure is a `failure`, and a service's or a grader's is an `error`. */
export function asJUnit(evaluation: Evaluation): string {
  const { suite, cases, repetitions, attempts } = evaluation;
  const byVariant = groupedBy(attempts, 'variant');
  const suites = leaderboardOf(evaluation).rows.map((row) => {
    const own = new Map(byVariant.get(row.variant)?.map((one) => [`${one.repetition} ${one.case}`, one]));
    const slots = cases.flatMap((id) =>
      Array.from({ length: repetitions }, (_, index) => ({
        name: repetitions > 1 ? `${id} #${index + 1}` : id,
        attempt: own.get(`${index + 1} ${id}`),
      })),
    );
    return { row, slots };
  });
  const lines = [
    markup`<testsuites name="${suite}" ${counts(suites.flatMap(({ slots }) => slots))}>`,
    ...suites.flatMap(({ row, slots }) => [
      markup`  <testsuite name="${row.variant}" ${counts(slots)} skipped="${slots.filter(({ attempt }) => !attempt).length}">`,
      markup`    ${properties(row)}`,
      ...slots.map(
        ({ name, attempt }) =>
          markup`    <testcase classname="${suite}.${row.variant}" name="${name}" time="${(attempt?.seconds ?? 0).toFixed(3)}">${outcomeOf(attempt)}</testcase>`,
      ),
      markup`  </testsuite>`,
    ]),
    markup`</testsuites>`,
  ];
  // `markup` spells out control characters. These are the others that XML cannot hold, even escaped.
  const body = lines.map(({ source }) => source.toWellFormed().replace(/[\ufffe\uffff]/g, '\ufffd'));
  return `<?xml version="1.0" encoding="UTF-8"?>\n${body.join('\n')}\n`;
}
