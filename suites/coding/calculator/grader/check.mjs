import assert from 'node:assert/strict';
import { calculate } from './calculate.mjs';

const values = {
  '10 - 3 - 2': 5,
  '64 / 4 / 2 * 3': 24,
  ' 1.5 + 2 * (3 - 1) ': 5.5,
  '2 ^ 3 ^ 2': 512,
  '-2 ^ 2': -4,
  '(-2) ^ 2': 4,
  '2 ^ -1 * 4': 2,
  '2 ^ -1 ^ 2': 0.5,
  '3 - --2 * -1': 5,
};
for (const [text, value] of Object.entries(values)) assert.equal(calculate(text), value, `wrong for ${text}`);
const faults = { '': 0, '1 + ': 4, '(1 + 2': 6, '1 + 2)': 5, '1 22': 2, '2 * x': 4, '+1': 0, '()': 1, '1 * * $': 4 };
for (const [text, position] of Object.entries(faults))
  assert.throws(() => calculate(text), { name: 'SyntaxError', position }, `wrong for "${text}"`);
