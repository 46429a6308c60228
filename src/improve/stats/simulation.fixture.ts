// Seeded evaluations in which the truth is known. The tests run a few of each, and bench/statistics.mjs many.
import { comparePaired } from './compare.js';
import { seededBits } from './numbers.js';

const exponential = (random) => -Math.log(random());
const normal = (random) => Math.sqrt(2 * exponential(random)) * Math.cos(2 * Math.PI * random());
const lognormal = (random) => Math.exp(normal(random));
const passes = (before, after) => (random) => [random() < before, random() < after];
const repeated = (random, chance) => Array.from({ length: 5 }, () => random() < chance);
/** Adds costs that fall by half, so that only quality stands in the way of promotion. */
const cheaper = (draw) => (random) => [...draw(random), 2, 1];

// Each draws one case: the two scores, and then the two costs if there are any.
export const NO_BETTER = {
  'Pass/fail, 50% each': passes(0.5, 0.5),
  'Pass/fail, 90% each': passes(0.9, 0.9),
  'Pass/fail, cases of varied difficulty, 5 repetitions': (random) => {
    const chance = random();
    return [repeated(random, chance), repeated(random, chance)];
  },
  'Skewed from 0 to 1 (uniform to the fourth power)': (random) => [random() ** 4, random() ** 4],
  'Exponential scores': (random) => [exponential(random), exponential(random)],
  'Lognormal scores, correlated': (random) => {
    const size = lognormal(random);
    return [size * lognormal(random), size * lognormal(random)];
  },
  'Cheaper, but worse by the margin: 100% to 90%': cheaper(passes(1, 0.9)),
  'Cheaper, but worse by the margin: 60% to 50%': cheaper(passes(0.6, 0.5)),
  'Cheaper, but worse by the margin: 0.9 to 0.95, or at times to 0': cheaper((random) => [
    0.9,
    random() < 0.8 / 0.95 ? 0.95 : 0,
  ]),
  'No worse, at the same lognormal cost': (random) => [1, 1, lognormal(random), lognormal(random)],
};

/** The means are equal, but the candidate is a little better in most cases and much worse in a few. */
export const LOPSIDED = {
  'From 0 to 1: 0.9 to 0.95, or at times to 0': (random) => [0.9, random() < 0.9 / 0.95 ? 0.95 : 0],
  'From 0 to 1: 0.5 to 0.7, or at times to 0': (random) => [0.5, random() < 0.5 / 0.7 ? 0.7 : 0],
  'From 0 to 1: a rare pass to a steady 0.1': (random) => [random() < 0.1, 0.1],
  'Unbounded: exponential losses': (random) => [exponential(random), 1],
  'Unbounded: lognormal losses': (random) => [lognormal(random), Math.exp(0.5)],
};

export const BETTER = {
  'Pass/fail, 50% to 70%': passes(0.5, 0.7),
  'Exponential scores, mean 0.5 to 0.7': (random) => [0.5 * exponential(random), 0.7 * exponential(random)],
  'Skewed from 0 to 1, mean 0.5 to 0.7': (random) => [random(), random() ** (3 / 7)],
  'Cheaper, and the same score in 9 cases of 10': cheaper((random) =>
    random() < 0.8 ? [1, 1] : passes(0.5, 0.5)(random),
  ),
};

/** The share of `trials` evaluations of `n` cases that end in promotion. */
export function promotionRate(draw, n, trials) {
  const bits = seededBits(n);
  const random = () => ((bits() >>> 0) + 0.5) / 2 ** 32;
  let promotions = 0;
  for (let trial = 0; trial < trials; trial++) {
    const cases = Array.from({ length: n }, () => draw(random));
    const [before, after, baseline, candidate] = cases[0].map((_, column) => cases.map((row) => row[column]));
    const options = baseline && { cheaper: { baseline, candidate, margin: 0.1 } };
    if (comparePaired(before, after, options).decision === 'promote') promotions++;
  }
  return promotions / trials;
}

/** Pass/fail scores of a baseline and a candidate that differ in so many cases. */
export const paired = (gains, losses, n) => [
  Array.from({ length: n }, (_, index) => Number(index >= gains)),
  Array.from({ length: n }, (_, index) => Number(index < gains || index >= gains + losses)),
];

/**
 * The exact chance of promoting a pass/fail candidate that is worse by `margin`, at the worst of all the rates at which
 * the two may disagree. That covers every base rate and every correlation.
 */
export function worstRate(n, margin = 0) {
  const cheaper = margin ? { baseline: Array(n).fill(2), candidate: Array(n).fill(1), margin } : undefined;
  const promoted = [];
  for (let losses = 0, gains = 0; losses <= n; losses++) {
    // More losses never need fewer gains, and more gains never hurt.
    while (gains + losses <= n && comparePaired(...paired(gains, losses, n), { cheaper }).decision !== 'promote')
      gains++;
    for (let more = gains; more + losses <= n; more++) promoted.push([more, losses, n - more - losses]);
  }
  const logFactorials = [0];
  for (let count = 1; count <= n; count++) logFactorials.push(logFactorials[count - 1] + Math.log(count));
  const rates = Array.from({ length: 101 }, (_, step) => {
    const gain = ((1 - margin) * step) / 200;
    const chances = [gain, gain + margin, Math.max(0, 1 - 2 * gain - margin)];
    const log = (sum, count, kind) => sum + (count && count * Math.log(chances[kind])) - logFactorials[count];
    return promoted.reduce((sum, counts) => sum + Math.exp(counts.reduce(log, logFactorials[n])), 0);
  });
  return Math.max(...rates);
}
