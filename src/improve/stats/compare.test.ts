import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { comparePaired, meanOf } from './index.js';
import { BETTER, NO_BETTER, paired, promotionRate, worstRate } from './simulation.fixture.js';

const all = (n, value) => Array(n).fill(value);
const halved = (n, more = {}) => ({ cheaper: { baseline: all(n, 0.2), candidate: all(n, 0.1), ...more } });

describe('better', () => {
  test('a clear gain is promoted, a clear loss rejected, and a small one held', () => {
    expect(comparePaired(...paired(12, 1, 40))).toMatchObject({ decision: 'promote', delta: 0.275, n: 40 });
    expect(comparePaired(...paired(1, 12, 40)).decision).toBe('reject');
    expect(comparePaired(...paired(5, 2, 40)).decision).toBe('hold');
    expect(comparePaired([10, 20, 30, 40, 50, 60], [13, 24, 32, 45, 53, 64]).decision).toBe('promote');
  });

  test('four gains and no loss are held, and five promoted', () => {
    expect(comparePaired(...paired(4, 0, 4))).toMatchObject({ decision: 'hold', interval: [0, 1] });
    expect(comparePaired(...paired(5, 0, 5)).decision).toBe('promote');
  });

  test('repetitions are averaged, and are not cases', () => {
    const result = comparePaired(all(3, all(100, false)), all(3, [...all(75, true), ...all(25, 0)]));
    expect(result).toEqual({ decision: 'hold', delta: 0.75, interval: [-1, 1], n: 3 });
  });

  test('too few cases bound nothing', () => {
    expect(comparePaired([], [])).toEqual({ decision: 'hold', delta: 0, interval: [-1, 1], n: 0 });
    expect(comparePaired([5], [9])).toEqual({ decision: 'hold', delta: 4, interval: [-Infinity, Infinity], n: 1 });
  });

  test('ties are no evidence, whether exact or within rounding', () => {
    expect(comparePaired(all(50, 0.3), all(50, 0.1 + 0.2))).toMatchObject({ decision: 'hold', delta: 0 });
    expect(comparePaired(all(50, 7), all(50, 7)).decision).toBe('hold');
    expect(comparePaired(all(500, 0.5), [...all(4, 0.9), ...all(496, 0.5)]).decision).toBe('hold');
  });

  // With a gain of g on every case, losses that cancel it stay out of n cases with a chance of (1 + g) ** -n.
  test.each([
    [0.05, 62],
    [0.2, 17],
    [0.5, 8],
  ])('a steady gain of %f takes %i cases to outweigh a loss that none of them showed', (gain, n) => {
    const decisionAt = (count) => comparePaired(all(count, 0.4), all(count, 0.4 + gain)).decision;
    expect([n - 1, n].map(decisionAt)).toEqual(['hold', 'promote']);
  });

  test('a small gain among many gains and losses is still found', () => {
    expect(comparePaired(all(7000, 0.5), [...all(3700, 0.6), ...all(3300, 0.4)]).decision).toBe('promote');
  });

  test('the unit of the scores does not matter', () => {
    const gains = [3, 4, 2, 5, 3, 4, -1, 9];
    const [low] = comparePaired(all(8, 0), gains).interval;
    for (const unit of [1e-200, 1e200]) {
      const { interval } = comparePaired(
        all(8, 0),
        gains.map((gain) => gain * unit),
      );
      expect(interval[0] / unit).toBeCloseTo(low, 9);
    }
  });

  test('the decision is that of the interval, in any order of the cases and from either side', () => {
    const scores = [fc.boolean(), fc.integer({ min: 0, max: 3 }).map((thirds) => thirds / 3), fc.integer()];
    const pairs = fc.oneof(...scores.map((score) => fc.array(fc.tuple(score, score), { maxLength: 30, size: 'max' })));
    const compare = (rows) =>
      comparePaired(
        rows.map(([before]) => before),
        rows.map(([, after]) => after),
      );
    const property = fc.property(pairs, (rows) => {
      const {
        decision,
        delta,
        interval: [low, high],
      } = compare(rows);
      expect(decision).toBe(low > 0 ? 'promote' : high < 0 ? 'reject' : 'hold');
      expect(low <= delta + 1e-9 && delta - 1e-9 <= high).toBe(true);
      if (Math.abs(delta) < 1e-9) return;
      expect(compare(rows.toReversed()).interval).toEqual([low, high]);
      expect(compare(rows.map((row) => row.toReversed())).interval).toEqual([0 - high, 0 - low]);
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test.each([
    [[[1, 0], [1]], 'The length of candidate is 1. Give 2 entries'],
    [
      [
        [1, NaN],
        [1, 1],
      ],
      'baseline[1] is NaN',
    ],
    [[[1], [Infinity]], 'candidate[0] is Infinity'],
    [[[null], [1]], 'baseline[0] is null'],
    [[all(2, 1), Array(2)], 'candidate[0] is undefined'],
    [[[[]], [1]], 'baseline[0] is []'],
    [[[[1, '1']], [1]], "baseline[0][1] is '1'"],
    [[undefined, []], 'baseline is undefined'],
    [[[], [], { confidence: 95 }], 'confidence is 95'],
    [[[1], [1], halved(2)], 'The length of cheaper.baseline is 2'],
    [[[1], [1], halved(1, { margin: 5 })], 'cheaper.margin is 5'],
    [[[80], [90], halved(1)], 'scaled from 0 to 1'],
  ])('%j is refused', (input, words) => {
    const refusal = expect.objectContaining({ code: 'invalid_comparison', message: expect.stringContaining(words) });
    expect(() => comparePaired(...input)).toThrow(refusal);
  });
});

describe('no worse, and cheaper', () => {
  test.each([1, 0.7])('equal scores of %f take 73 cases to rule out a fall of five points', (score) => {
    const decisionAt = (n) => comparePaired(all(n, score), all(n, score), halved(n)).decision;
    expect([6, 72, 73].map(decisionAt)).toEqual(['hold', 'hold', 'promote']);
  });

  test('an unknown cost, an equal one, or a saving on few cases never promotes', () => {
    const decide = (candidate) => comparePaired(...paired(30, 0, 100), halved(100, { candidate }));
    expect(decide(all(100, 0.1))).toMatchObject({ decision: 'promote', cost: { delta: expect.closeTo(-0.1) } });
    expect(decide([null, ...all(99, 0.1)])).toMatchObject({ decision: 'hold', cost: null });
    expect(decide(all(100, 0.2)).decision).toBe('hold');
    expect(decide([0, 0, 0, ...all(97, 0.2)]).decision).toBe('hold');
  });

  test('dearer, or worse by more than the margin, is rejected', () => {
    expect(comparePaired(...paired(0, 0, 100), halved(100, { candidate: all(100, 0.3) })).decision).toBe('reject');
    expect(comparePaired(...paired(0, 20, 100), halved(100)).decision).toBe('reject');
  });
});

describe('false promotions and power', () => {
  const SIZES = [6, 20, 40, 200];

  test.each(SIZES)('with %i cases, no pass rate or correlation promotes falsely more than one time in 20', (n) => {
    expect(worstRate(n)).toBeLessThanOrEqual(0.05);
  });

  test.each([6, 7, 20])('with %i cases, nor is a cheaper candidate that is worse by the margin', (n) => {
    expect(worstRate(n, 0.15)).toBeLessThanOrEqual(0.05);
  });

  // So few trials can judge only the sizes together. simulation.real.test.ts judges each.
  test('nor are skewed scores with no difference', () => {
    expect(meanOf(SIZES.map((n) => promotionRate(NO_BETTER['Exponential scores'], n, 100)))).toBeLessThanOrEqual(0.05);
  });

  test('a rise from 50 to 70 points is found four times in five with 200 cases', () => {
    expect(promotionRate(BETTER['Pass/fail, 50% to 70%'], 200, 200)).toBeGreaterThanOrEqual(0.8);
  });
});
