import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { browse } from '../../../test/browser.js';
import { call, playing, scratch } from '../../../test/harness.js';
import { scriptedModel } from '../../testing/index.js';
import { archived } from '../archive.fixture.js';
import { renderRunPage } from '../history/index.js';
import { FILES, longJob, runTests } from '../long-run.fixture.js';

async function opened(html, options) {
  const file = join(scratch(), 'run.html');
  writeFileSync(file, html);
  const browser = await browse(options);
  await browser.page.goto(pathToFileURL(file).href);
  return browser;
}

const isOnScreen = (page, id) =>
  page.waitForFunction((target) => {
    const { top, height } = document.getElementById(target).getBoundingClientRect();
    return height > 0 && top >= 0 && top < innerHeight;
  }, id);

test('a run of 500 rounds can be read in light and dark, wide and narrow, and the page asks for nothing', async () => {
  const { run, record } = await archived({
    script: playing(longJob(500)),
    files: FILES,
    keepRequests: false,
    runtime: { tools: [runTests] },
  });
  const found = await record((await run()).conversation);
  const { breaks, results } = found.root.costs;
  const { page, faults, requests } = await opened(renderRunPage(found));

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect(await background()).toBe('rgb(255, 255, 255)');
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).toBe('rgb(18, 21, 26)');

  expect(await page.locator('article').count()).toBe(500);
  expect(await page.locator('.plot a').count()).toBe(breaks.length);
  const mark = page.locator(`.plot a[href="#r${breaks[5].round}"] path`);
  await mark.hover();
  expect(await page.locator('.readout').textContent()).toMatch(new RegExp(`^Round ${breaks[5].round} .*folded`));
  await mark.click();
  await isOnScreen(page, `r${breaks[5].round}`);
  await page.locator('#results td a code').first().click();
  await isOnScreen(page, results[0].call.id);
  expect(await page.locator(`#${results[0].call.id} .result`).isVisible()).toBe(true);

  await page.setViewportSize({ width: 375, height: 700 });
  await page.getByLabel('Zoom').fill('1');
  expect((await page.locator('.plot').boundingBox()).width).toBeGreaterThan(1500);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
  expect([faults, requests.length]).toEqual([[], 1]);
});

test('what a model or a file says is shown as it was said, and nothing in it runs', async () => {
  const nasty = `</script></pre></title><script>document.body.remove()</script><img src=x onerror=alert(1)><!-- &amp; "'`;
  const script = [{ text: `\n${nasty}\u001b[31m`, ...call('read_file', { path: nasty }) }, 'Done.'];
  const { run, record } = await archived({ script });
  const { page, faults, requests } = await opened(
    renderRunPage(await record((await run({ task: nasty })).conversation)),
  );

  expect(await page.locator('h1').textContent()).toBe(nasty);
  expect(await page.locator('#r1 > pre').textContent()).toBe(`\n${nasty}\\u001b[31m`);
  expect(await page.locator('#r1 .input').textContent()).toBe(`path: ${nasty}`);
  expect([await page.locator('img').count(), await page.locator('script').count()]).toEqual([0, 1]);
  expect([faults, requests.length]).toEqual([[], 1]);
});

test('the page of 5,000 rounds is no more than ten times that of 500, and its last round is a click away', async () => {
  const pageFor = async (rounds) => {
    let round = 0;
    // Each call differs from the last, or the run would be stopped for repeating itself.
    const script = () => (++round < rounds ? call('run_tests', { module: `m${10_000 + round}`, cases: 20 }) : 'Done.');
    const { run, record } = await archived({
      runtime: {
        model: scriptedModel(
          (request) => (request.messages.at(-1).text.includes('about to be cleared') ? 'So far, so good.' : script()),
          { keepRequests: false },
        ),
        prices: { 'scripted/model': { input: 1, output: 5 } },
        tools: [runTests],
      },
    });
    return renderRunPage(await record((await run({ profile: { context: { windowTokens: 16_000 } } })).conversation));
  };
  const [short, long] = [await pageFor(500), await pageFor(5000)];
  expect(long.length / short.length).toBeLessThan(10.5);

  const { page, faults } = await opened(long);
  await page.locator('.stretch > summary').last().click();
  expect(await page.locator('article').last().isVisible()).toBe(true);
  expect(await page.locator('article').count()).toBeGreaterThanOrEqual(5000);
  expect(faults).toEqual([]);
});
