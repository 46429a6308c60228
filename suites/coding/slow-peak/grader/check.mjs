import assert from 'node:assert/strict';
import { peakOf } from './peak.mjs';

const calls = (text) =>
  Object.freeze(
    text
      .split(' ')
      .map((span) => Object.freeze({ start: Number(span.split('-')[0]), end: Number(span.split('-')[1]) })),
  );

assert.deepEqual(peakOf([]), { count: 0, at: null });
assert.deepEqual(peakOf(calls('5-5')), { count: 0, at: null });
assert.deepEqual(peakOf(calls('10-20 0-10')), { count: 1, at: 0 });
assert.deepEqual(peakOf(calls('100-120 110-130 9-12 11-30 11-11')), { count: 2, at: 11 });

// Counting the reads stops a quadratic version early, whatever the machine's speed.
const [count, first] = [400_000, 1_700_000_000_000];
let reads = 0;
class Call {
  #start;
  constructor(start) {
    this.#start = start;
    this.end = start + 10_000_000;
  }
  get start() {
    assert.ok(++reads < 200 * count, 'it reads each call hundreds of times');
    return this.#start;
  }
}
const day = Array.from({ length: count }, (_, index) => new Call(first + 200 * ((index * 7919) % count)));
assert.deepEqual(peakOf(day), { count: 50_000, at: first + 200 * 49_999 });
