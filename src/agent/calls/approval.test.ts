import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { calls } from '../../../test/cast.js';
import { commandLine } from '../../../test/command.js';
import { agent, call, collect } from '../../../test/harness.js';
import { defineTool } from '../../index.js';

/** A runs freely; B and C need approval. */
async function threeCalls() {
  const ran = [];
  const tools = ['a', 'b', 'c'].map((name) =>
    defineTool({
      name,
      description: name,
      input: z.object({}),
      needsApproval: name !== 'a',
      run: () => ran.push(name),
    }),
  );
  const place = await agent({ script: [calls(['a'], ['b'], ['c']), 'Done.'], runtime: { tools } });
  const resume = ({ conversation }, options) =>
    place.open().run(place.request({ conversation, task: undefined }), options);
  const pending = async ({ conversation }) => (await place.open().conversation(conversation)).approvals;
  return { ...place, ran, resume, pending };
}

describe('a pending approval', () => {
  test('parks the run; once B is approved, A and B have run once and C is pending', async () => {
    const { run, resume, pending, runtime, ran, provider } = await threeCalls();
    const parked = await run({}, { approve: 'park' });
    expect(parked).toMatchObject({ outcome: 'blocked', resumable: true, error: { code: 'awaiting_approval' } });
    const [b] = await pending(parked);
    await runtime.answer(parked.conversation, b.id, true);
    expect((await resume(parked, { approve: 'park' })).outcome).toBe('blocked');
    expect([ran, await pending(parked)]).toMatchObject([['a', 'b'], [{ scope: 'c', tool: { name: 'c', input: {} } }]]);
    await expect(runtime.answer(parked.conversation, b.id, false)).rejects.toMatchObject({ code: 'no_approval' });

    expect((await resume(parked, { approve: () => ({ approved: false, reason: 'Not today.' }) })).outcome).toBe(
      'succeeded',
    );
    expect([ran, provider.requests.length, provider.requests[1].results[2].text]).toEqual([
      ['a', 'b'],
      2,
      'denied: Not today.',
    ]);
  });

  test('is an event, which another runtime answers while the run waits', async () => {
    const { start, open, ran } = await threeCalls();
    const run = await start({}, { approve: 'wait' });
    for await (const event of run.events())
      if (event.type === 'approval_requested') await open().answer(run.conversation, event.id, true);
    expect([(await run.result).outcome, ran]).toEqual(['succeeded', ['a', 'b', 'c']]);
  });

  test('outlives a shutdown under the same id, and is dropped by a new task', async () => {
    const { start, runtime, resume, pending, open, request, ran, results } = await threeCalls();
    const run = await start({}, { approve: 'wait' });
    for await (const { type } of run.events()) if (type === 'approval_requested') break;
    await runtime.close();
    const before = await pending(run);
    await resume(run, { approve: 'park' });
    expect([before.length, await pending(run)]).toEqual([1, before]);

    await open().run(request({ conversation: run.conversation, task: 'Never mind.' }));
    expect([ran, await pending(run), results()[1].text]).toEqual([['a'], [], expect.stringContaining('did not run')]);
  });

  test('outlives SIGKILL, and its siblings are not run again', async () => {
    const command = (line) => ['execute_command', { command: line }];
    const script = [
      calls(command('echo a >> log'), ['write_file', { path: 'b', content: 'b' }], command('echo c >> log')),
      'Done.',
    ];
    const { longhaul, read } = await commandLine({ script, files: { 'p.yaml': 'permissions: {write_file: ask}' } });
    const killed = await longhaul(['--profile', 'p.yaml', 'go'], { env: { LONGHAUL_CRASH_AT: 'written:8' } });
    const { code, stdout } = await longhaul(['--continue', '--yes', '--json']);
    expect([killed.signal, code, read('log'), read('b')]).toEqual(['SIGKILL', 0, 'a\nc\n', 'b']);
    expect(stdout).toMatch(/^{"type":"turn_resumed".*\n{"type":"approval_decided"/);
  });
});

test('"always" holds for its scope in that folder and namespace, and nowhere else', async () => {
  const write = (path) => call('write_file', { path, content: '' });
  const script = ({ results }) => (results.length ? 'Done.' : write('a'));
  const { run } = await agent({ script, runtime: { defaults: { permissions: { write_file: 'ask' } } } });
  const approve = vi.fn(() => ({ approved: true, always: true }));
  await run({}, { approve });
  await run({}, { approve });
  expect(approve).toHaveBeenCalledTimes(1);
  await run({ namespace: 'another tenant' }, { approve });
  expect(approve).toHaveBeenCalledTimes(2);
});

test('a read-only turn refuses every effect, and keeps the cache', async () => {
  const mail = defineTool({ name: 'mail', description: 'Sends.', input: z.object({}), run: () => 'Sent.' });
  const attempt = calls(
    ['write_file', { path: 'a', content: 'new' }],
    ['mail'],
    ['execute_command', { command: 'true', needs: 'no_sandbox' }],
    ['read_file', { path: 'a' }],
  );
  const { run, results, read } = await agent({
    script: ['Hello.', attempt, 'A plan.', call('mail'), 'Done.'],
    files: { a: 'old' },
    runtime: { tools: [mail] },
  });
  const { conversation } = await run();
  const turns = [await run({ conversation, readOnly: true }, { approve: () => true }), await run({ conversation })];
  expect(results().map(({ text }) => text.split(':')[0])).toEqual([
    'read_only',
    'read_only',
    'read_only',
    'old',
    'Sent.',
  ]);
  expect([read('a'), turns.flatMap(({ prefixBreaks }) => prefixBreaks)]).toEqual(['old', []]);
});

test.each([
  [0, 1],
  [5000, 0],
])('a provider that reports %i cache reads on a stable prefix gets %i warning', async (cacheReadTokens, warnings) => {
  const step = { ...call('list_files'), usage: { inputTokens: 6000, cacheReadTokens, outputTokens: 5 } };
  const { start } = await agent({ script: [...Array(7).fill(step), 'Done.'] });
  const events = await collect((await start()).events());
  expect(events.filter(({ message }) => message?.includes('no cache reads'))).toHaveLength(warnings);
});
