import assert from 'node:assert/strict';
import { test } from 'node:test';
import { shipping } from './shipping.mjs';

await test('charges for each kilogram begun above two', () => {
  const prices = [1, 2000, 2001, 3000, 3001, 30000].map((grams) => shipping({ grams, orderCents: 4999 }));
  assert.deepEqual(prices, [400, 400, 550, 550, 700, 4600]);
});

await test('ships a large order free, unless by express', () => {
  assert.equal(shipping({ grams: 1, orderCents: 5000 }), 0);
  assert.equal(shipping({ grams: 2001, orderCents: 5000, express: true }), 1100);
});

await test('refuses a weight out of range', () => {
  for (const grams of [0, 30001]) assert.throws(() => shipping({ grams, orderCents: 5000 }), RangeError);
});
