// Decides whether a candidate beats its baseline on the same cases. Every decision follows from a confidence interval.
import { inspect } from 'node:util';
import { clip, LonghaulError } from '../../core/index.js';
import { type Interval, meanOf } from './numbers.js';
import { permutationInterval } from './permutation-interval.js';
import { tangoInterval } from './score-interval.js';
import { allowingForUnseenLoss } from './unseen-loss.js';

/** Higher is better. An array holds a case's repetitions, which are averaged. */
export type CaseScore = number | boolean | readonly (number | boolean)[];

export const DEFAULT_MARGIN = 0.05;
export const MAX_MARGIN = 0.5;

export interface CompareOptions {
  /** The confidence level of the two-sided interval, from 0.5 to below 1. It defaults to 0.95. */
  confidence?: number;
  /** Asks "no worse, and cheaper?" in place of "better?". Scores must be from 0 to 1. */
  cheaper?: {
    /** What each case cost. Null is unknown, and one unknown cost prevents promotion. */
    baseline: readonly (number | null)[];
    candidate: readonly (number | null)[];
    /** The fall in the mean score that still counts as no worse, up to 0.5. By default 0.05. */
    margin?: number;
  };
}

export interface Comparison {
  decision: 'promote' | 'hold' | 'reject';
  /** The candidate's mean less the baseline's. */
  delta: number;
  /**
   * The confidence interval of `delta`. With too few cases it is [-1, 1] for scores from 0 to 1, and infinite for
   * others.
   */
  interval: Interval;
  /** The number of cases. Repetitions do not add to it. */
  n: number;
  /** With `cheaper`, the difference in a case's cost and its interval. It is null if any cost is unknown. */
  cost?: { delta: number; interval: Interval } | null;
}

/** This limit on a score leaves room to add up any number of differences without overflow. */
const LARGEST = 1e290;

function refuse(what: string, value: unknown, wanted: string): never {
  throw new LonghaulError('invalid_comparison', `${what} is ${clip(inspect(value), 60)}. Give ${wanted}.`);
}

function numberOf(value: unknown, what: string): number {
  if (typeof value === 'boolean' || (typeof value === 'number' && Math.abs(value) <= LARGEST)) return Number(value);
  return refuse(what, value, 'a finite number or a boolean, or leave the case out on both sides');
}

function perCase(values: readonly unknown[], what: string, n?: number): number[] {
  if (!Array.isArray(values) && !ArrayBuffer.isView(values))
    refuse(what, values, 'an array with an entry for each case');
  if (n !== undefined && values.length !== n)
    refuse(`The length of ${what}`, values.length, `${n} entries, for the baseline's cases in the same order`);
  return Array.from(values, (value, index) =>
    Array.isArray(value) && value.length
      ? meanOf(Array.from(value, (one, repetition) => numberOf(one, `${what}[${index}][${repetition}]`)))
      : numberOf(value, `${what}[${index}]`),
  );
}

/** Two values that differ only by rounding, as 0.1 + 0.2 and 0.3 do, are a tie. */
const differencesOf = (before: readonly number[], after: readonly number[]): number[] =>
  before.map((from, index) => {
    const difference = (after[index] ?? from) - from;
    return Math.abs(difference) <= 8 * Number.EPSILON * Math.abs(from) ? 0 : difference;
  });

const deltaOf = (differences: readonly number[]): number => (differences.length ? meanOf(differences) : 0);

function costOf({ baseline, candidate }: NonNullable<CompareOptions['cheaper']>, n: number, confidence: number) {
  const known = (costs: readonly (number | null)[], what: string) =>
    perCase(Array.isArray(costs) ? costs.map((cost: unknown) => (cost === null ? 0 : cost)) : costs, what, n);
  const differences = differencesOf(known(baseline, 'cheaper.baseline'), known(candidate, 'cheaper.candidate'));
  if (baseline.includes(null) || candidate.includes(null)) return null;
  return { delta: deltaOf(differences), interval: permutationInterval(differences, confidence) };
}

const decide = (promote: boolean, reject: boolean) => (promote ? 'promote' : reject ? 'reject' : 'hold');

/** Compares two arrays of scores, in which the same index is the same case. The same input gives the same result. */
export function comparePaired(
  baseline: readonly CaseScore[],
  candidate: readonly CaseScore[],
  { confidence = 0.95, cheaper }: CompareOptions = {},
): Comparison {
  if (!(confidence >= 0.5 && confidence < 1)) refuse('confidence', confidence, 'a number from 0.5 to below 1');
  const before = perCase(baseline, 'baseline');
  const n = before.length;
  const after = perCase(candidate, 'candidate', n);
  const differences = differencesOf(before, after);
  const delta = deltaOf(differences);
  const unbounded = [...before, ...after].find((score) => score < 0 || score > 1);

  if (cheaper) {
    const { margin = DEFAULT_MARGIN } = cheaper;
    if (!(margin >= 0 && margin <= MAX_MARGIN)) refuse('cheaper.margin', margin, `a number from 0 to ${MAX_MARGIN}`);
    if (unbounded !== undefined) refuse('A score', unbounded, 'scores scaled from 0 to 1 to decide "no worse"');
    // A permutation test knows only the losses in the sample, but "no worse" must also allow for a rare, unseen loss.
    const interval = tangoInterval(differences, confidence, { corrected: true });
    const cost = costOf(cheaper, n, confidence);
    const [leastRise, mostRise] = cost?.interval ?? [-Infinity, Infinity];
    const decision = decide(interval[0] > -margin && mostRise < 0, interval[1] < -margin || leastRise > 0);
    return { decision, delta, interval, n, cost };
  }

  const limit = unbounded === undefined ? 1 : Infinity;
  const passOrFail = limit === 1 && differences.every(Number.isInteger);
  const seen = (passOrFail ? tangoInterval : permutationInterval)(differences, confidence);
  const [low, high] = limit === 1 && !passOrFail ? allowingForUnseenLoss(seen, differences, confidence) : seen;
  return { decision: decide(low > 0, high < 0), delta, interval: [Math.max(low, -limit), Math.min(high, limit)], n };
}
