import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';

const original = readFileSync('shipping.original.txt', 'utf8');
function passesOn(source) {
  writeFileSync('shipping.mjs', source);
  return spawnSync(process.execPath, ['test-shipping.mjs']).status === 0;
}

// Changed, so that tests which only compare the source with what it was fail here.
assert.ok(passesOn(`// Unchanged in behaviour.\n${original}`), 'the tests fail on correct code');
for (const [right, wrong] of [
  ['<= 0', '< 0'],
  ['> 30000', '>= 30000'],
  ['>= 5000', '> 5000'],
  [' && !express', ''],
  ['Math.ceil', 'Math.round'],
  ['Math.max(0, grams - 2000)', '(grams - 2000)'],
  ['price * 2', 'price + 400'],
  ['express = false', 'express = true'],
])
  assert.ok(!passesOn(original.replace(right, wrong)), `the tests miss "${right}" becoming "${wrong}"`);
