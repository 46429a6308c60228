import assert from 'node:assert/strict';
import { setImmediate as settle } from 'node:timers/promises';
import { mapLimit } from './map-limit.mjs';

async function start(items, limit) {
  const run = { calls: [] };
  void mapLimit(items, limit, () => new Promise((resolve, reject) => run.calls.push({ resolve, reject }))).then(
    (results) => Object.assign(run, { results }),
    (error) => Object.assign(run, { error }),
  );
  await settle();
  return run;
}

const smooth = await start(['a', 'b', 'c', 'd'], 2);
assert.equal(smooth.calls.length, 2);
await settle(smooth.calls[1].resolve('B'));
assert.equal(smooth.calls.length, 3, 'a free place was not filled');
await settle(smooth.calls[2].resolve('C'));
await settle(smooth.calls[3].resolve('D'));
await settle(smooth.calls[0].resolve('A'));
assert.deepEqual(smooth.results, ['A', 'B', 'C', 'D']);

const failing = await start(['a', 'b', 'c', 'd', 'e'], 3);
await settle(failing.calls[1].reject(new Error('first')));
await settle(failing.calls[2].resolve('C'));
assert.equal(failing.calls.length, 3, 'an item was started after a failure');
assert.equal(failing.error, undefined, 'it rejected while a call was running');
await settle(failing.calls[0].reject(new Error('second')));
assert.equal(failing.error?.message, 'first');

assert.deepEqual(await mapLimit([], 3, assert.fail), []);
assert.deepEqual(await mapLimit([5, 6], Infinity, (item, index) => item + index), [5, 7]);
await assert.rejects(
  mapLimit([1], 1, () => assert.fail('thrown at once')),
  /thrown at once/,
);
