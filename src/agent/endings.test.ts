// Only a real answer ends a turn, and a turn that is going nowhere stops.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { agent, call, linesOf, playing } from '../../test/harness.js';
import { defineTool } from '../index.js';
import { detectNonAnswer } from './checks/non-answers.js';

const resumed = (run, { conversation }) => run({ conversation, task: undefined });
const CALL = '{"name": "read_file", "arguments": {"path": "a"}}';

describe('a reply that is no answer', () => {
  test.each([
    ['empty', { text: '' }, 'without an answer'],
    ['only reasoning', { reasoning: 'Let me see.' }, 'without an answer'],
    ['a call as text', `<tool_call>${CALL}</tool_call>`, 'as text'],
  ])('since it is %s is asked for again, then fails, and resumes', async (_, reply, cause) => {
    const { run } = await agent({ script: [reply, reply, reply, 'Here it is.'] });
    const failed = await run();
    expect(failed).toMatchObject({ outcome: 'failed', rounds: 3, error: { code: 'no_answer' } });
    expect(failed.error.message).toContain(cause);
    expect(await resumed(run, failed)).toMatchObject({ outcome: 'succeeded', text: 'Here it is.', prefixBreaks: [] });
  });

  test('does not complete one that was cut off, nor lose its start', async () => {
    const { run } = await agent({ script: [{ text: 'One, ', finish: 'length' }, '', 'two.'] });
    expect((await run()).text).toBe('One, two.');
  });

  test.each([
    '<think>Hm.</think>\n',
    `I will read it.\n<tool_call>\n${CALL}\n</tool_call>`,
    '<function=read_file>\n<parameter=path>a</parameter>\n</function>',
    '<tool_call>read_file<arg_key>path</arg_key>',
    `[TOOL_CALLS] [${CALL}]`,
    `<|python_tag|>${CALL}`,
    '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file',
    CALL,
    `Reading it:\n\`\`\`json\n${CALL}\n\`\`\``,
    `Reading it:\n${CALL}`,
    '```tool_code\nprint(read_file("a"))\n```',
    '[read_file(path="a")]',
    '[folded c9: read a]',
    'So the answer may be 3.\n</think>',
    '[THINK]Hm.[/THINK]',
    `Let me read it: ${CALL}`,
    `Now:\n\`\`\`xml\n<tool_call>${CALL}</tool_call>\n\`\`\`\nI will wait for the result.`,
    'Next:\nread_file(path="a")',
    '<read_file><path>a</path></read_file>',
  ])('is %j', (text) => expect(detectNonAnswer(text, ['read_file'], false)).toBeDefined());

  test.each([
    'Qwen wraps calls in <tool_call> tags.',
    `The parser now takes \`<tool_call>${CALL}</tool_call>\`.`,
    `It looks like this:\n\`\`\`\n<tool_call>${CALL}</tool_call>\n\`\`\`\nAnd it is tested.`,
    '{"name": "Ada", "arguments": []}',
    'read_file(path) returns the text.',
    '<think>Hm.</think>It is 3.',
  ])('is not %j', (text) => expect(detectNonAnswer(text, ['read_file'], false)).toBeUndefined());
});

describe('a turn that goes nowhere', () => {
  const times = (count, reply) => Array.from({ length: count }, (_, index) => reply(index));
  const read = (path) => call('read_file', { path });
  const toldIn = ({ requests }) => requests.findIndex(({ text }) => text.includes('repeat earlier ones'));
  const tool = (name, run) => defineTool({ name, description: name, input: z.looseObject({}), run });

  test('is told, then stops, and resumes', async () => {
    const { run, provider } = await agent({ script: playing(times(12, () => read('absent'))) });
    const stopped = await run();
    expect(stopped).toMatchObject({ outcome: 'failed', resumable: true, rounds: 11, error: { code: 'no_progress' } });
    expect(toldIn(provider)).toBe(4);
    expect(await resumed(run, stopped)).toMatchObject({ outcome: 'succeeded', prefixBreaks: [] });
  });

  test.each([
    ['two failing calls in turn', (index) => read(`absent-${index % 2}`), 12],
    ['a failure that differs only in its timing', () => call('slow'), 11],
    ['ever new calls that are denied', (index) => call('denied', { index }), 40],
    ['guesses at a path', (index) => read(`guess-${index}`), 41],
    ['a read of what has not changed', () => read('a'), 41],
  ])('may be made of %s', async (_, reply, rounds) => {
    const slow = tool('slow', () => Promise.reject(new Error(`1 failed in ${Math.random()}s`)));
    const { run } = await agent({
      files: { a: 'text' },
      script: playing(times(60, reply)),
      runtime: { tools: [slow, tool('denied', () => '')], defaults: { permissions: { denied: 'deny' } } },
    });
    expect(await run()).toMatchObject({ error: { code: 'no_progress' }, rounds });
  });

  test('may try something new before each failure', async () => {
    const tries = (index) => ({ calls: [...call('status', { index }).calls, ...read('absent').calls] });
    const { run } = await agent({ script: playing(times(70, tries)), runtime: { tools: [tool('status', () => '')] } });
    expect(await run()).toMatchObject({ error: { code: 'no_progress' }, rounds: 60 });
  });

  test.each([
    ['a figure that moves', times(45, () => call('loss'))],
    ['a poll', times(45, () => call('status'))],
    ['a retry after each change', times(30, (index) => (index % 2 ? read('absent') : call('status', { index })))],
  ])('is not %s', async (_, steps) => {
    const { run } = await agent({
      script: playing(steps),
      runtime: { tools: [tool('status', () => 'pending'), tool('loss', () => `loss ${Math.random()}`)] },
    });
    expect((await run()).outcome).toBe('succeeded');
  });
});

describe('a model that cannot pass the check', () => {
  const check = 'test -f plugin || { echo no such plugin; exit 4; }';
  const REASON = 'The plugin is not installed, and I have no network.';

  test('and changes nothing ends as blocked with its reason, and resumes with no new round', async () => {
    const look = call('execute_command', { command: 'ls' });
    const { run, root } = await agent({ script: [REASON, look, REASON] });
    const stopped = await run({ check });
    expect(stopped).toMatchObject({ outcome: 'blocked', resumable: true, rounds: 3 });
    expect(stopped.error).toEqual({ code: 'check_blocked', message: expect.stringContaining(REASON) });
    writeFileSync(join(root, 'plugin'), '');
    expect(await resumed(run, stopped)).toMatchObject({ checked: true, rounds: 3 });
  });

  test('is shown the failure again on a resume', async () => {
    const { run } = await agent({
      script: [REASON, REASON, call('write_file', { path: 'plugin', content: '' }), 'Done.'],
    });
    expect(await resumed(run, await run({ check }))).toMatchObject({ checked: true, text: 'Done.' });
  });

  test('can say so to a check that is a function', async () => {
    const { run } = await agent({
      script: ['Done.', 'No.', `Blocked: ${REASON}`],
      runtime: { checks: { no: () => false } },
    });
    expect(await run({ check: { name: 'no' } })).toMatchObject({ outcome: 'blocked', rounds: 3 });
  });
});

test("one reply's results are bounded together, and a file that was cut does not count as read", async () => {
  const files = Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`f${index}`, linesOf(`f${index}`, 400)]));
  const reads = { calls: Object.keys(files).map((path) => ({ name: 'read_file', input: { path } })) };
  const recall = ({ results }) => call('recall', { id: /recall id=([\w.]+)/.exec(results[59].text)[1] });
  const steps = [() => reads, recall, () => call('write_file', { path: 'f59', content: '' }), () => 'Done.'];
  const { run, provider, results } = await agent({ files, script: (request) => steps.shift()(request) });
  await run();
  expect(provider.requests[1].text.length).toBeLessThan(240_000);
  expect(results()[0].text).toContain('f0 line 200 of');
  expect(results()[60].text).toContain('f59 line 200 of');
  expect(results()[61].isError).toBe(true);
});
