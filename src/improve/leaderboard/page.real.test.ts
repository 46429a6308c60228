import { expect, test } from 'vitest';
import { browse } from '../../../test/browser.js';
import { evaluationOf, HOSTILE, passing } from './evaluation.fixture.js';
import { asPage, leaderboardOf } from './index.js';

test('the page plots better higher and dearer further right, fits a phone, and obeys no name', async () => {
  const { page, faults, requests } = await browse({ viewport: { width: 375, height: 800 } });
  const evaluation = evaluationOf({
    [HOSTILE]: passing(4, 12),
    ['long'.repeat(40)]: passing(11, 12, { costUsd: 0.4 }),
  });
  await page.setContent(asPage(leaderboardOf(evaluation)));

  const [worse, better] = await Promise.all(
    ['.point.baseline circle', '.point:not(.baseline) circle'].map((mark) => page.locator(mark).boundingBox()),
  );
  expect(better.x).toBeGreaterThan(worse.x);
  expect(better.y).toBeLessThan(worse.y);
  expect(await page.locator('#ranking').innerText()).toContain('<script>alert(1)</script>');
  expect(await page.evaluate(() => [document.scripts.length, document.documentElement.scrollWidth])).toEqual([0, 375]);
  expect([faults, requests]).toEqual([[], []]);
});
