import assert from 'node:assert/strict';
import { Cache } from './cache.mjs';

/** Takes the steps on a cache of two values that last 10 ms, and tells which keys are left. */
function keptAfter(steps) {
  let time = 0;
  const cache = new Cache(2, 10, () => time);
  for (const [verb, operand] of steps.split(', ').map((step) => step.split(' '))) {
    if (verb === 'wait') time += Number(operand);
    else cache[verb](operand, 1);
  }
  return ['a', 'b', 'c'].filter((key) => cache.get(key)).join('');
}

const expected = {
  'set a, set b, set c': 'bc',
  'set a, set b, get a, set c': 'ac',
  'set a, set b, set b': 'ab',
  'set a, set b, set a, set c': 'ac',
  'set a, wait 9': 'a',
  'set a, wait 10': '',
  'set a, wait 6, get a, wait 6': '',
  'set a, wait 6, set a, wait 6': 'a',
  'set a, wait 6, set b, get a, wait 6, set c': 'bc',
};
for (const [steps, kept] of Object.entries(expected)) assert.equal(keptAfter(steps), kept, `wrong after: ${steps}`);
for (const value of [0, '', false, null]) {
  const cache = new Cache(1, 60_000);
  cache.set('key', value);
  assert.equal(cache.get('key'), value);
}
