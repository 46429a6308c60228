import { expect, test } from 'vitest';
import { z } from 'zod';
import { agent, call, eventually, OPUS } from '../../../test/harness.js';
import { defineTool } from '../../index.js';
import { fakeClock } from '../../testing/index.js';

const MINUTE = 60_000;

/** Runs a tool that takes `minutes` on a fake clock, which stands still while a request is in flight. */
async function waitOf(minutes, { model = OPUS, ...request } = {}) {
  const clock = fakeClock();
  let [inFlight, waiting] = [0, false];
  const counted = async (...args) => {
    inFlight++;
    const response = await fetch(...args);
    const whole = new Response(await response.arrayBuffer(), response);
    setTimeout(() => inFlight--, 20);
    return whole;
  };
  const run = async () => {
    waiting = true;
    await clock.sleep(minutes * MINUTE);
    waiting = false;
  };
  const tools = [defineTool({ name: 'wait', description: 'Waits.', input: z.object({}), run })];
  const setUp = await agent({ script: [call('wait'), 'Done.'], clock, runtime: { model, tools, fetch: counted } });
  const running = setUp.run({ task: 'A long brief. '.repeat(5000), ...request });
  await eventually(() => expect(waiting).toBe(true));
  while (waiting) {
    await clock.advance(clock.sleeping[0]);
    await new Promise((resolve) => setTimeout(resolve, 10));
    await eventually(() => expect(inFlight).toBe(0));
  }
  const result = await running;
  const { requests, bill, refusals } = setUp.provider;
  expect(refusals).toEqual([]);
  return {
    result,
    bill,
    first: requests[0],
    last: requests.at(-1),
    renewals: requests.filter(({ renewal }) => renewal),
  };
}

test('a 12-minute tool finds the cache warm, and the renewals are spend but not history', async () => {
  const { result, bill, first, last, renewals } = await waitOf(12);
  expect(renewals.map(({ usage }) => usage.cacheReadTokens)).toEqual([
    first.usage.inputTokens,
    first.usage.inputTokens,
  ]);
  expect(last.usage.cacheReadTokens).toBe(first.usage.inputTokens);
  expect(last.messages).toHaveLength(3);
  expect(result).toMatchObject({ rounds: 2, prefixBreaks: [], usage: { inputTokens: bill.inputTokens } });
});

test('through a 10-hour tool, renewals stop once they have cost one rewrite', async () => {
  const { first, last, renewals } = await waitOf(600);
  const rewrite = first.usage.inputTokens * (1.25 - 0.05);
  const paid = renewals.reduce((total, { cost }) => total + cost, 0);
  expect(paid / rewrite).toBeGreaterThan(0.95);
  expect(paid / rewrite).toBeLessThan(1.001);
  expect(last.usage.cacheReadTokens).toBe(0);
});

test('OpenAI is renewed on its own, longer, lifetime', async () => {
  const { first, last, renewals } = await waitOf(45, { model: 'openai/gpt-6.1-sol' });
  expect([renewals.length, last.usage.cacheReadTokens]).toEqual([1, first.usage.inputTokens]);
});

test('renewals stop at the cost cap, and are not made with the cache off', async () => {
  const capped = await waitOf(600, { budget: { maxCostUsd: 0.16 } });
  expect(capped.renewals.length).toBeGreaterThan(0);
  expect(capped.result.outcome).toBe('exhausted');
  expect(capped.result.costUsd).toBeLessThanOrEqual(0.16);
  expect((await waitOf(12, { profile: { model: { cache: 'off' } } })).renewals).toEqual([]);
});
