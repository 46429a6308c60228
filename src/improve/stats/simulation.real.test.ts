import { expect, test } from 'vitest';
import { BETTER, LOPSIDED, NO_BETTER, promotionRate } from './simulation.fixture.js';

test.each([6, 20, 40, 200])('with %i cases, at most one in 20 is promoted when there is no difference', (n) => {
  for (const name of ['Pass/fail, 50% each', 'Lognormal scores, correlated'])
    expect.soft(promotionRate(NO_BETTER[name], n, 1000), name).toBeLessThanOrEqual(0.05);
});

test.each(Object.keys(BETTER))('%s: found four times in five with 200 cases', (name) => {
  expect(promotionRate(BETTER[name], 200, 200)).toBeGreaterThanOrEqual(0.8);
});

test.each([6, 20, 40])('with %i cases, rare large losses on scores from 0 to 1 keep to one in 20', (n) => {
  for (const [name, draw] of Object.entries(LOPSIDED).filter(([one]) => one.startsWith('From 0 to 1')))
    expect.soft(promotionRate(draw, n, 500), name).toBeLessThanOrEqual(0.05);
});

test('small gains that rare large losses cancel are promoted at most one time in 20 with 40 cases', () => {
  expect(promotionRate(LOPSIDED['Unbounded: exponential losses'], 40, 1500)).toBeLessThanOrEqual(0.05);
});
