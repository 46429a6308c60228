import { expect, test } from 'vitest';
import { z } from 'zod';
import { call, linesOf, playing, whileTimePasses } from '../../../test/harness.js';
import { defineTool } from '../../index.js';
import { fakeClock, scriptedModel } from '../../testing/index.js';
import { archived } from '../archive.fixture.js';
import { renderRunPage, showLines } from './index.js';
import { totalUsd } from './split.js';

test("a result's cost is what the same run saves without it", async () => {
  const runWith = async (lines) => {
    const script = [
      call('read_file', { path: 'a' }),
      ...['x', 'y', 'z'].map((pattern) => call('grep', { pattern: `${pattern}!` })),
      'Done.',
    ];
    const { run, record } = await archived({ script, files: { a: linesOf('a', lines) } });
    const { conversation, costUsd } = await run();
    const { results } = (await record(conversation)).root.costs;
    return { costUsd, read: results.find(({ call }) => call.name === 'read_file'), dearest: results[0] };
  };
  const [long, short] = [await runWith(400), await runWith(1)];
  expect(long.dearest).toMatchObject({ call: { title: 'read_file a' }, madeIn: 1, rounds: 4, folded: false });
  expect((long.read.usd - short.read.usd) / (long.costUsd - short.costUsd)).toBeCloseTo(1, 1);
});

test('a break and an expired cache each cost what the same turn saves without them', async () => {
  const secondTurn = async ({ instructions = 'It is 10:00.', idleMs = 0 }) => {
    const clock = fakeClock();
    const { run, record } = await archived({ script: ['One.', 'Two.'], clock });
    const { conversation } = await run({
      task: linesOf('task', 300),
      profile: { prompt: { instructions: 'It is 10:00.' } },
    });
    await clock.advance(idleMs);
    const { costUsd } = await run({ conversation, profile: { prompt: { instructions } } });
    return { costUsd, breaks: (await record(conversation)).root.costs.breaks };
  };
  const stable = await secondTurn({});
  const changed = await secondTurn({ instructions: 'It is 10:07.' });
  const late = await secondTurn({ idleMs: 600_000 });

  expect(stable.breaks).toEqual([]);
  expect(changed.breaks).toMatchObject([
    { round: 2, kind: 'unplanned', where: 'system', reason: expect.stringContaining('10:07') },
  ]);
  expect(late.breaks).toMatchObject([{ round: 2, kind: 'miss', reason: expect.stringContaining('10 min') }]);
  for (const { breaks, costUsd } of [changed, late])
    expect(breaks[0].usd / (costUsd - stable.costUsd)).toBeCloseTo(1, 1);
});

test('renewals, summaries and what tools spent are all in the bill', async () => {
  const clock = fakeClock();
  const slow = defineTool({
    name: 'slow',
    description: 'Takes a while.',
    input: z.object({}),
    async run(_, context) {
      context.spend(0.25);
      await clock.sleep(400_000);
      return 'ok';
    },
  });
  const { run, record, runtime } = await archived({
    script: playing([call('slow')]),
    clock,
    runtime: { tools: [slow] },
  });
  const { conversation } = await whileTimePasses(clock, run(), (ms) => ms < 290_000);
  await run({ conversation, task: 'Go on.', compact: true });

  const { root, totals } = await record(conversation);
  expect(new Set(root.history.requests.map(({ purpose }) => purpose))).toEqual(new Set(['work', 'renewal', 'summary']));
  expect(totalUsd(totals.scenarios.paid)).toBeCloseTo((await runtime.conversation(conversation)).costUsd, 9);
  expect(totals.scenarios.noCaching.other).toBeCloseTo(0.25, 9);
});

test('a model with no price has no figure in dollars', async () => {
  const model = scriptedModel([call('list_files'), 'Done.']);
  const { run, record } = await archived({ runtime: { model } });
  const found = await record((await run()).conversation);
  for (const text of [showLines(found, false).join('\n'), renderRunPage(found)]) {
    expect(text).not.toMatch(/\$\d|NaN|Infinity/);
    expect(text).toContain('2 of 2 requests had no price');
  }
});

test('a round with no count makes the bill a lower bound, and the results that it carried unknown', async () => {
  const model = scriptedModel([call('list_files'), { text: 'Done.', usage: null }]);
  const prices = { 'scripted/model': { input: 1, output: 5 } };
  const { run, record } = await archived({ runtime: { model, prices } });
  const found = await record((await run()).conversation);

  expect(found.root.costs.results).toMatchObject([{ usd: null }]);
  const text = showLines(found, false).join('\n');
  expect(text).toContain('Round 2 · tokens not reported · cost unknown');
  expect(text).toMatch(/This run +at least \$0\.0/);
  expect(renderRunPage(found)).toContain('Not reported');
});
