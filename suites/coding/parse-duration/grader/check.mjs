import assert from 'node:assert/strict';
import { parseDuration } from './duration.mjs';

const good = { '250ms': 250, '0s': 0, '1.5h': 5_400_000, '1m5ms': 60_005, ' 2d 3h  4s ': 183_604_000, '1.0006s': 1001 };
for (const [text, ms] of Object.entries(good)) assert.equal(parseDuration(text), ms, text);
for (const text of ['', ' ', '5', 'h', '5 s', '1s1m', '1s 1s', '1ms1s', '-1s', '.5s', '1.s', '1H', '1w', '1e3s', '1s!'])
  assert.throws(() => parseDuration(text), SyntaxError, `accepted "${text}"`);
