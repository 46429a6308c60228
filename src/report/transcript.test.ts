import { expect, test } from 'vitest';
import { z } from 'zod';
import { call, linesOf } from '../../test/harness.js';
import { defineTool } from '../index.js';
import { archived } from './archive.fixture.js';
import { findRun, readWholeCall, renderRunPage, showLines } from './history/index.js';

test('the transcript has approvals, messages and checks where they happened', async () => {
  const ship = defineTool({
    name: 'ship',
    description: 'Ships.',
    needsApproval: true,
    input: z.object({ item: z.string() }),
    run: async () => (await run.send('Also send a card.'), 'shipped'),
  });
  const script = [call('ship', { item: 'piano' }), call('ship', { item: 'lamp' }), 'Sent.', 'Sent, truly.'];
  const checks = { sure: ({ text }) => ({ passed: text.includes('truly'), feedback: 'Are you sure?' }) };
  const { start, record } = await archived({ script, runtime: { tools: [ship], checks } });
  const approve = ({ question }) => question.includes('lamp') || { approved: false, reason: 'Too heavy.' };
  const run = await start({ check: { name: 'sure' } }, { approve });
  await run.result;

  const found = await record(run.conversation);
  const inOrder = [
    'Do the job',
    'piano',
    'Denied',
    'Too heavy',
    'lamp',
    'Approved',
    'Also send a card',
    'The check failed',
    'Are you sure',
    'truly',
    'the check passed',
  ];
  for (const text of [showLines(found, false).join('\n'), renderRunPage(found)])
    expect(text).toMatch(new RegExp(inOrder.join('.*'), 's'));
});

test('every link in the page leads to a place in it', async () => {
  const { run, record } = await archived({ script: [call('list_files'), 'One.', 'Two.'] });
  const { conversation } = await run();
  await run({ conversation, profile: { prompt: { instructions: 'Be brief.' } } });
  const page = renderRunPage(await record(conversation));

  const links = [...page.matchAll(/ (?:href|src)="([^"]*)"/g)].map(([, link]) => link);
  expect(links).toContain('#r3');
  for (const link of links) expect(page).toContain(` id="${link.slice(1)}"`);
});

test('a call is printed as the tool gave it, not as the model was told', async () => {
  const read = call('read_file', { path: 'a' });
  const { run, record, archive } = await archived({
    script: [read, call('list_files'), read, 'Done.'],
    files: { a: linesOf('a') },
  });
  const { conversation } = await run();
  const again = (await record(conversation)).root.history.calls[2];

  expect(again.result.text).toContain('Unchanged');
  expect(await readWholeCall(archive.journal, conversation, again.id)).toMatch(/^read_file\npath: a\n\n.*a line 150 /s);
  for (const id of ['c1', 'c9999', `${again.id}.2`, `${again.id}/1`, 'nonsense'])
    await expect(readWholeCall(archive.journal, conversation, id)).rejects.toMatchObject({ code: 'no_call' });
});

test('the start of an id finds a run, unless it fits several', async () => {
  const ids = ['ab', 'abc1', 'abd2'];
  const { run, archive } = await archived({ script: () => 'Done.', runtime: { newId: () => ids.shift() } });
  while (ids.length) await run();

  expect((await findRun(archive.journal, 'abc')).id).toBe('abc1');
  expect((await findRun(archive.journal, 'ab')).id).toBe('ab');
  await expect(findRun(archive.journal, 'a')).rejects.toMatchObject({ code: 'ambiguous_id' });
  await expect(findRun(archive.journal, '%')).rejects.toMatchObject({ code: 'no_conversation' });
});

test("a program's calls are nested under it, and cost nothing of their own in the context", async () => {
  const code = `await api.read_file({ path: 'a' }); await api.read_file({ path: 'gone' }).catch(() => {}); return 1;`;
  const { run, record, archive } = await archived({
    script: [call('run_code', { code }), 'Done.'],
    files: { a: 'inside' },
  });
  const { conversation } = await run({ profile: { tools: { run_code: true } } });
  const found = await record(conversation);
  const [program] = found.root.history.calls;

  expect(program.nested.map(({ title, result }) => [title, result.isError])).toEqual([
    ['read_file a', false],
    ['read_file gone', true],
  ]);
  expect(found.root.costs.results.map(({ call }) => call.name)).toEqual(['run_code']);
  expect(showLines(found, false).join('\n')).toMatch(/\n {2}> run_code .*\n {6}> read_file a /);
  expect(renderRunPage(found)).toContain('calls: 2, 1 failed');
  expect(await readWholeCall(archive.journal, conversation, program.nested[0].id)).toMatch(
    /^read_file\npath: a\n\n.*inside/s,
  );
});

test("a page's head says why a run failed, and tells no tokens from uncounted ones", async () => {
  const script = [{ fail: { status: 401 } }, call('list_files', { path: '.' }), { text: 'Done.', usage: null }];
  const { run, record } = await archived({ script });
  const headOf = async (request) => {
    const { conversation } = await run(request);
    const page = renderRunPage(await record(conversation));
    return page.slice(page.indexOf('<h1>'), page.indexOf('<h2>Transcript')).replace(/<[^>]*>/g, ' ');
  };
  expect(await headOf({})).toMatch(/Check the API key.*Prompt tokens +0 .*No request was charged for/);
  expect(await headOf({ model: 'openai/gpt-6.1-sol' })).toMatch(/Prompt tokens, at least +[1-9]/);
});
