import assert from 'node:assert/strict';
import { invoice } from './invoice.mjs';

function parts(total, ...weights) {
  const payers = weights.map((shares) => ({ name: 'x', shares }));
  return invoice(total, payers).join(' ').replaceAll('x: ', '');
}

assert.equal(parts('1.00', 1, 1, 1), '0.34 0.33 0.33');
assert.equal(parts('-1.00', 1, 1, 1), '-0.34 -0.33 -0.33');
assert.equal(parts('1.00', 1, 2, 4), '0.14 0.29 0.57');
assert.equal(parts('0.01', 0, 1, 1), '0.00 0.01 0.00');
assert.equal(parts('-0.01', 1, 1), '-0.01 0.00');
assert.equal(parts('0.04', 4, 1, 1), '0.03 0.01 0.00');
assert.equal(parts('19.99', 1), '19.99');
assert.equal(parts('-0.29', 1), '-0.29');
