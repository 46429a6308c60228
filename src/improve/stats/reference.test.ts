import { expect, test } from 'vitest';
import { comparePaired, wilsonInterval } from './index.js';
import { signFlipInterval } from './permutation-interval.js';
import { paired } from './simulation.fixture.js';

const near = (digits, ...values) => values.map((value) => expect.closeTo(value, digits));
const intervalOf = (differences) =>
  comparePaired(
    differences.map(() => 0),
    differences,
  ).interval;

// R's PropCIs 0.3-0: scoreci.mp(losses, gains, n, confidence).
test.each([
  [7, 1, 21, 0.95, 0.0260029, 0.5172323],
  [16, 6, 161, 0.95, 0.0054334, 0.1240234],
  [20, 40, 160, 0.95, -0.2180642, -0.0308646],
  [0, 0, 40, 0.95, -0.0876216, 0.0876216],
  [6, 0, 6, 0.95, 0.2193317, 1],
  [5, 0, 20, 0.95, 0.0485935, 0.4687008],
  [3, 2, 6, 0.95, -0.4811703, 0.691893],
  [0, 1, 1, 0.95, -1, 0.5869014],
  [70, 30, 200, 0.99, 0.0731695, 0.3205157],
  [12, 5, 40, 0.9, 0.0057219, 0.3360003],
])("%i gains and %i losses in %i cases give Tango's interval at %f", (gains, losses, n, confidence, low, high) => {
  expect(comparePaired(...paired(gains, losses, n), { confidence }).interval).toEqual(near(6, low, high));
});

// statsmodels 0.15.0: proportion_confint(passes, n, method='wilson').
test.each([
  [0, 20, 0, 0.1611252],
  [1, 29, 0.0061132, 0.1717552],
  [15, 148, 0.0623864, 0.1604872],
  [81, 263, 0.2552885, 0.3662096],
  [6, 6, 0.6096657, 1],
])("%i passes in %i give Wilson's interval", (passes, n, low, high) => {
  expect(wilsonInterval(paired(0, n - passes, n)[1])).toEqual(near(6, low, high));
});

// SciPy 1.17.1: the shifts at which a one-sided permutation_test of the mean, over all flips, crosses p = 0.025.
const SKEWED = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4];

test.each([
  [SKEWED, 0.83333, 2.46667],
  [[0.1, 0.2, 0.3, 0.4, 0.5, 0.6], 0.1, 0.6],
  [[-3, -1, 0, 2, 2, 4, 5, 7], -0.66667, 4.66667],
])('the exact sign-flip interval of %j agrees with SciPy', (differences, low, high) => {
  expect(signFlipInterval(differences, 0.95)).toEqual(near(4, low, high));
});

test('sampled flips come within 3% of the width of the exact interval', () => {
  const [low, high] = signFlipInterval([49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48], 0.95);
  expect(Math.max(Math.abs(low + 0.16667), Math.abs(high - 41))).toBeLessThan(0.03 * 41);
});

test("many symmetric differences give SciPy's t interval", () => {
  const differences = Array.from({ length: 202 }, (_, index) => (((index * 37) % 101) - 45) / 100);
  expect(intervalOf(differences)).toEqual(near(2, 0.0094508, 0.0905492));
});

test('skewed differences stretch the interval on the side of their tail alone', () => {
  const [low, high] = intervalOf(SKEWED);
  expect(low).toBeCloseTo(0.83333, 4);
  expect(high).toBeGreaterThan(2.7);
});
