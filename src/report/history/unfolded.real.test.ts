// The estimates, against runs that really do without. Each job is run twice, which is too slow for the quick suite.
import { expect, test } from 'vitest';
import { OPUS, playing } from '../../../test/harness.js';
import { fakeClock } from '../../testing/index.js';
import { archived } from '../archive.fixture.js';
import { FILES, longJob, runTests } from '../long-run.fixture.js';
import { totalUsd } from './split.js';

const sum = (values) => values.reduce((total, value) => total + value, 0);

async function job(rounds, profile, model = OPUS) {
  const script = playing(longJob(rounds));
  const { run, record, provider } = await archived({ script, files: FILES, runtime: { model, tools: [runTests] } });
  const result = await run({ profile });
  const { root, totals } = await record(result.conversation);
  const usd = (scenario) => totalUsd(totals.scenarios[scenario]);
  return { result, provider, totals, usd, costs: root.costs };
}

test.each([OPUS, 'openai/gpt-5', 'google/gemini-2.5-pro'])(
  'on %s the estimate without folding is within a hundredth of a real such run',
  async (model) => {
    const [folded, unfolded] = [await job(120, {}, model), await job(120, { context: { folding: 'off' } }, model)];

    expect(folded.costs.breaks.length).toBeGreaterThan(0);
    expect(folded.usd('paid')).toBeCloseTo(folded.result.costUsd, 9);
    expect(Math.abs(folded.usd('paid') / unfolded.result.costUsd - 1)).toBeGreaterThan(0.05);
    expect(Math.abs(folded.usd('noFolding') / unfolded.result.costUsd - 1)).toBeLessThan(0.01);
    expect(Math.abs(folded.totals.peakTokens / unfolded.provider.requests.at(-1).usage.inputTokens - 1)).toBeLessThan(
      0.01,
    );
    expect(unfolded.usd('noFolding')).toBeCloseTo(unfolded.result.costUsd, 9);
    expect(sum(folded.costs.results.map(({ usd }) => usd))).toBeLessThan(folded.result.costUsd);
  },
);

test('the cost without caching is that of a real run with the cache off', async () => {
  const context = { folding: 'off' };
  const [cached, uncached] = [await job(6, { context }), await job(6, { context, model: { cache: 'off' } })];
  expect(uncached.result.usage.cacheReadTokens).toBe(0);
  expect(cached.usd('noCaching') / uncached.result.costUsd).toBeCloseTo(1, 2);
});

test('a prompt that would have outgrown the window is not priced as if it could', async () => {
  const { totals } = await job(120, { context: { windowTokens: 60_000 }, model: { maxOutputTokens: 500 } });
  expect(totals.overflows).toBeGreaterThan(0);
  expect(totals.peakTokens).toBeLessThanOrEqual(60_000);
});

test('the estimate holds when the cache expires between turns', async () => {
  const twoTurns = async (folding) => {
    const clock = fakeClock();
    const script = playing([...longJob(40), ...longJob(20)]);
    const { run, record } = await archived({ script, clock, files: FILES, runtime: { tools: [runTests] } });
    const profile = { context: { folding } };
    const { conversation } = await run({ profile });
    await clock.advance(3_600_000);
    await run({ conversation, profile });
    return (await record(conversation)).totals.scenarios;
  };
  const [folded, unfolded] = [await twoTurns('all'), await twoTurns('off')];
  expect(Math.abs(totalUsd(folded.noFolding) / totalUsd(unfolded.paid) - 1)).toBeLessThan(0.01);
});
