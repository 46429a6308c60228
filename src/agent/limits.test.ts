import { describe, expect, test } from 'vitest';
import { agent, call, OPUS, whileTimePasses } from '../../test/harness.js';
import { fakeClock } from '../testing/index.js';

const prices = { [OPUS]: { input: 1, output: 100, cacheRead: 0.1 } };
const upToThirtyCents = ({ body }) => ({
  ...call('list_files'),
  usage: { inputTokens: 1000, outputTokens: Math.min(2990, body.max_tokens) },
});
const finish = ({ conversation }, budget) => ({ conversation, task: undefined, budget });

describe('a round limit', () => {
  test('ends in one wrap-up that keeps the tools, whose calls do not run', async () => {
    const wrapUp = { ...call('write_file', { path: 'late', content: 'x' }), text: 'Half done.' };
    const { run, read, provider } = await agent({ script: [call('list_files'), call('list_files'), wrapUp] });
    expect(await run({ budget: { maxRounds: 2 } })).toMatchObject({
      outcome: 'exhausted',
      error: { code: 'max_rounds' },
      text: 'Half done.',
      prefixBreaks: [],
    });
    const [, before, last] = provider.requests;
    expect([last.body.tools, last.body.tool_choice]).toEqual([before.body.tools, before.body.tool_choice]);
    expect(last.messages.at(-1).text).toContain('round limit');
    expect(() => read('late')).toThrow('ENOENT');
  });

  test('is not reached by an answer in the last round', async () => {
    const { run } = await agent({ script: [call('list_files'), 'Done.'] });
    expect((await run({ budget: { maxRounds: 2 } })).outcome).toBe('succeeded');
  });

  test('holds across a resume until it is raised', async () => {
    const { run, provider } = await agent({ script: [call('list_files'), 'So far.', call('list_files'), 'Done.'] });
    const stopped = await run({ budget: { maxRounds: 1 } });
    expect([(await run(finish(stopped))).outcome, provider.requests.length]).toEqual(['exhausted', 2]);
    expect(await run(finish(stopped, { maxRounds: 3 }))).toMatchObject({
      outcome: 'succeeded',
      text: 'Done.',
      rounds: 4,
    });
  });
});

describe('a cost cap', () => {
  test('shrinks the output ceiling to what is left, and holds across a resume', async () => {
    const { run, open, request, provider } = await agent({ script: upToThirtyCents, runtime: { prices } });
    const stopped = await run({ budget: { maxCostUsd: 1 } });
    expect(stopped).toMatchObject({ outcome: 'exhausted', error: { code: 'max_cost' }, rounds: 4 });
    expect(stopped.costUsd).toBeLessThan(1.001);
    expect(await open().run(request(finish(stopped)))).toMatchObject({
      outcome: 'exhausted',
      costUsd: stopped.costUsd,
    });
    expect(provider.requests).toHaveLength(4);
    expect((await run(finish(stopped, { maxCostUsd: 1.5 }))).rounds).toBe(6);
  });

  test('that cannot pay for one request sends none', async () => {
    const { run, provider } = await agent();
    expect([(await run({ budget: { maxCostUsd: 0.001 } })).outcome, provider.requests]).toEqual(['exhausted', []]);
  });

  test('counts broken attempts', async () => {
    const clock = fakeClock();
    const script = () => ({ text: 'Nearly', fail: 'error-event', usage: { inputTokens: 300_000, outputTokens: 1 } });
    const { run, provider } = await agent({ script, runtime: { prices }, clock });
    expect((await whileTimePasses(clock, run({ budget: { maxCostUsd: 1 } }), (ms) => ms <= 60_000)).outcome).toBe(
      'exhausted',
    );
    expect(provider.requests).toHaveLength(4);
  });

  test('counts the arguments that a broken stream delivered', async () => {
    const clock = fakeClock();
    const script = () => ({ ...call('write_file', { path: 'a', content: 'x'.repeat(18_000) }), fail: 'error-event' });
    const { run, provider } = await agent({ script, runtime: { prices }, clock });
    await whileTimePasses(clock, run({ budget: { maxCostUsd: 1 } }), (ms) => ms <= 60_000);
    expect(provider.requests).toHaveLength(2);
  });

  test('holds on estimates when the server reports no usage', async () => {
    const runtime = { model: 'compatible/x', prices: { 'compatible/x': { input: 100, output: 1 } } };
    const { run } = await agent({ script: () => ({ ...call('list_files'), usage: null }), runtime });
    expect(await run({ budget: { maxCostUsd: 1, maxRounds: 30 } })).toMatchObject({
      error: { code: 'max_cost' },
      costUsd: null,
    });
  });

  test('on an unpriced model is refused', async () => {
    const { run } = await agent();
    await expect(run({ model: 'ollama/x', budget: { maxCostUsd: 1 } })).rejects.toMatchObject({
      code: 'unpriced_model',
    });
  });
});

test('a shared budget is one stored ledger for its namespace', async () => {
  const { open, request, provider } = await agent({ script: upToThirtyCents, runtime: { prices } });
  const budget = { shared: { name: 'month', maxCostUsd: 2 } };
  const results = await Promise.all(Array.from({ length: 5 }, () => open().run(request({ budget }))));
  expect(results.map(({ error }) => error)).toMatchObject(Array(5).fill({ code: 'max_cost', sharedBudget: 'month' }));
  const spent = results.reduce((total, { costUsd }) => total + costUsd, 0);
  expect(spent).toBeGreaterThan(1.9);
  expect(spent).toBeLessThan(2.001);

  const sent = provider.requests.length;
  await open().run(request(finish(results[0])));
  await open().run(request({ budget }));
  expect(provider.requests).toHaveLength(sent);
  expect((await open().run(request({ budget, namespace: 'another tenant' }))).rounds).toBe(7);
});
