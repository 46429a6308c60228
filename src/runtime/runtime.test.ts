import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { agent, call, collect, eventually } from '../../test/harness.js';
import { defineTool } from '../index.js';
import { createRuntime } from './runtime.js';

const textIn = (events) => events.flatMap((event) => (event.type === 'text_delta' ? event.text : [])).join('');

test('a bare run has no tools, and touches no file', async () => {
  const { env, provider, home } = await agent({ script: ['Hi.'] });
  const runtime = createRuntime({ env });
  expect((await runtime.run({ task: 'Hello.' })).text).toBe('Hi.');
  await runtime.close();
  expect([provider.requests[0].tools, readdirSync(home), readdirSync(env.TMPDIR)]).toEqual([[], [], []]);
});

test.each([
  [{ task: ' ' }, /task: must not be blank/],
  [{ task: undefined }, /give a task/],
  [{ budget: { maxCostUsd: -1 }, tsak: 'x' }, /budget\.maxCostUsd[\s\S]*tsak/],
  [{ profile: { tools: { reed_file: false } } }, /"reed_file".*read_file/],
  [{ profile: { tools: { grep: true } }, workspace: undefined }, /grep.*needs a workspace/],
  [{ workspace: { root: '/no/such/folder' } }, /not a folder/],
  [{ conversation: 'nonesuch' }, /no conversation nonesuch/],
])('the request %j is refused with its cause', async (request, message) => {
  const { run } = await agent();
  await expect(run(request)).rejects.toThrow(message);
});

describe('events', () => {
  test('resume from any cursor with nothing lost or repeated, live or afterwards', async () => {
    const { start, open } = await agent({
      script: [{ ...call('list_files'), text: 'Let me look around first.' }, 'Nothing is here, so that is all.'],
    });
    const run = await start();
    const live = await collect(run.events());
    expect(live.map(({ type }) => type).filter((type) => type !== 'text_delta')).toEqual([
      'turn_started',
      'round_finished',
      'tool_started',
      'tool_finished',
      'round_finished',
      'turn_finished',
    ]);

    const later = open();
    for (const [index, { cursor }] of live.entries()) {
      const joined = [
        ...live.slice(0, index + 1),
        ...(await collect(later.events(run.conversation, { after: cursor }))),
      ];
      expect(textIn(joined)).toBe(textIn(live));
      expect(joined.filter(({ type }) => type !== 'text_delta')).toEqual(
        live.filter(({ type }) => type !== 'text_delta'),
      );
    }
  });

  test('give text while it streams, and only the rest to a reader who comes back', async () => {
    const { start, runtime } = await agent({ script: [{ text: 'Still typing', fail: 'stall' }] });
    const run = await start();
    for await (const { type, cursor } of run.events()) {
      if (type !== 'text_delta') continue;
      const rest = [];
      for await (const event of runtime.events(run.conversation, { after: cursor.replace(/\.\d+/, '.6') })) {
        if (textIn([...rest, event]) === 'typing') break;
        rest.push(event);
      }
      expect(rest.every((event) => event.type === 'text_delta')).toBe(true);
      break;
    }
    await runtime.close();
    expect((await run.result).outcome).toBe('interrupted');
  });
});

describe('a key', () => {
  test('returns its stored result at no cost, even after later turns', async () => {
    const { run, open, request, provider } = await agent({ script: ['{"n": 1}', 'Later.'] });
    const keyed = { key: 'job-1', output: z.object({ n: z.number() }) };
    const first = await run(keyed);
    expect(await Promise.all([open().run(request(keyed)), open().run(request(keyed))])).toEqual([first, first]);
    await run({ conversation: first.conversation });
    expect(await run(keyed)).toEqual(first);
    expect(provider.requests).toHaveLength(2);
  });

  test('resumes when it is unfinished, and is refused for other work', async () => {
    const { run, provider } = await agent({ script: [call('list_files'), { fail: { status: 401 } }, 'Done.'] });
    expect((await run({ key: 'k' })).outcome).toBe('failed');
    await expect(run({ key: 'k', task: 'Something else.' })).rejects.toMatchObject({ code: 'key_mismatch' });
    expect(await run({ key: 'k' })).toMatchObject({ outcome: 'succeeded', rounds: 2 });
    expect(provider.requests[2].text).toBe(provider.requests[1].text);
  });
});

describe('a conversation', () => {
  test('has one writer at a time', async () => {
    const { start, open, request, provider } = await agent({ script: [{ fail: 'stall' }] });
    const { conversation } = await start();
    await eventually(() => expect(provider.requests).toHaveLength(1));
    await expect(open().run(request({ conversation }))).rejects.toMatchObject({ code: 'conversation_busy' });
    await expect(open().deleteConversation(conversation)).rejects.toMatchObject({ code: 'conversation_busy' });
  });

  test('is out of reach from another namespace', async () => {
    const { run, runtime, root } = await agent({ script: ['For Ann.', 'For Bob.'] });
    const { conversation } = await run({ namespace: 'ann', key: 'k' });
    expect((await run({ namespace: 'bob', key: 'k' })).text).toBe('For Bob.');
    expect(await runtime.latestConversation(root, { namespace: 'ann' })).toBe(conversation);
    const refused = { code: 'no_conversation' };
    await expect(run({ namespace: 'bob', conversation })).rejects.toMatchObject(refused);
    await expect(collect(runtime.events(conversation, { namespace: 'bob' }))).rejects.toMatchObject(refused);
    await expect(runtime.deleteConversation(conversation)).rejects.toMatchObject(refused);
  });

  test('can be deleted, which frees its key', async () => {
    const { run, runtime } = await agent({ script: ['One.', 'Two.'] });
    const { conversation } = await run({ key: 'k' });
    await runtime.deleteConversation(conversation);
    await expect(run({ conversation })).rejects.toMatchObject({ code: 'no_conversation' });
    expect((await run({ key: 'k' })).text).toBe('Two.');
  });

  test('continues only in its own folder', async () => {
    const { run, home } = await agent({ script: ['One.'] });
    const { conversation } = await run();
    await expect(run({ conversation, workspace: { root: home } })).rejects.toMatchObject({ code: 'wrong_folder' });
  });
});

test('keys reach neither the journal nor the model, wherever they turn up', async () => {
  const key = 'sk-ant-0123456789abcdef';
  const leak = defineTool({
    name: 'leak',
    description: 'Leaks.',
    input: z.object({}),
    run: () => `${'x\n'.repeat(40_000)}${key}${'y\n'.repeat(40_000)}`,
  });
  const { run, base, provider } = await agent({
    script: [call('read_file', { path: '.env' }), call('leak'), { fail: { status: 401, message: `bad key ${key}` } }],
    files: { '.env': `KEY=${key}\n`, 'AGENTS.md': `Use ${key}.` },
    env: { ANTHROPIC_API_KEY: key },
    runtime: { tools: [leak] },
  });
  expect(JSON.stringify(await run({ task: `My key is ${key}.` }))).not.toContain(key);
  expect(JSON.stringify(provider.requests.map(({ body }) => body))).not.toContain(key);
  for (const file of readdirSync(join(base, 'state')))
    expect(readFileSync(join(base, 'state', file)).includes(key)).toBe(false);
});
