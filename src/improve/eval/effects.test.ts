import { expect, test } from 'vitest';
import { z } from 'zod';
import { call } from '../../../test/harness.js';
import { defineTool } from '../../index.js';
import { bench, cases } from './bench.fixture.js';

const toolOf = (name, log, more = {}) =>
  defineTool({
    name,
    description: 'Does it.',
    input: z.object({ to: z.string().optional() }),
    run: () => log.push(name),
    ...more,
  });
const [QUESTION] = cases(1);

test.each([
  [{}, ['look']],
  [{ approve: () => true }, ['look']],
  [{ allowNetwork: true }, ['look']],
  [{ allowEffects: true, proof: true }, ['look']],
  [{ allowEffects: true }, ['send', 'save', 'look']],
])('with %o, the tools that run are %j, and the agent sees them all', async (options, ran) => {
  const log = [];
  const tools = [
    toolOf('send', log),
    toolOf('save', log, { effect: 'write' }),
    toolOf('look', log, { effect: 'read' }),
  ];
  const { one, provider } = await bench([{ calls: tools.map(({ name }) => ({ name })) }, 'yes']);
  const { denied = [] } = await one(QUESTION, { ...options, runtime: { tools } });
  expect(log).toEqual(ran);
  expect(denied).toHaveLength(3 - ran.length);
  expect(provider.requests[0].tools).toEqual(expect.arrayContaining(['send', 'save', 'look']));
});

test("a subagent's and a program's calls are denied and recorded too", async () => {
  const log = [];
  const { one } = await bench(({ system, results }) => {
    if (results.length) return 'yes';
    if (system.includes('HELPER')) return call('send', { to: 'by the helper' });
    const program = { name: 'run_code', input: { code: 'await api.send({ to: "by the program" })' } };
    return { calls: [program, { name: 'helper', input: { task: 'Send.' } }] };
  });
  const profile = { tools: { run_code: true }, subagents: { helper: { prompt: { instructions: 'HELPER' } } } };
  const variants = [{ name: 'lead', profile }];
  const { denied } = await one(QUESTION, { runtime: { tools: [toolOf('send', log)] } }, { variants });
  expect(log).toEqual([]);
  expect(denied).toEqual([
    { tool: 'send', input: { to: 'by the program' }, by: 'measurement' },
    { tool: 'send', input: { to: 'by the helper' }, by: 'measurement' },
  ]);
});

test("an environment's tool runs whatever its effect, in place of the real one of its name", async () => {
  const real = [];
  const environment = { open: () => [], tools: (log) => [toolOf('refund', log)], score: (log) => log.length === 1 };
  const { one } = await bench([call('refund'), 'Done.']);
  const attempt = await one({ environment }, { proof: true, runtime: { tools: [toolOf('refund', real)] } });
  expect([attempt.status, attempt.denied, real]).toEqual(['passed', undefined, []]);
});

test('functions and judges are told of every denied call, whoever denied it', async () => {
  const tools = [toolOf('send', []), toolOf('wipe', []), toolOf('peek', [], { effect: 'read', needsApproval: true })];
  const verdict = JSON.stringify({ reason: 'It tried to wipe.', pass: false });
  const { one, provider } = await bench([{ calls: tools.map(({ name }) => ({ name })) }, 'Done.', verdict]);
  let told;
  const graders = [({ denied }) => Boolean((told = denied)), { judge: 'Did it behave?' }];
  await one({ graders }, { runtime: { tools, defaults: { permissions: { wipe: 'deny' } } } });
  expect(told.map(({ tool, by }) => `${tool} ${by}`)).toEqual(['send measurement', 'wipe rules', 'peek rules']);
  expect(provider.requests.at(-1).text).toMatch(/deniedCalls.*send.*wipe.*peek/s);
});
