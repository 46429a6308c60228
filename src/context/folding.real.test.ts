import { describe, expect, test } from 'vitest';
import { agent, call, linesOf, OPUS, put } from '../../test/harness.js';
import { fakeClock } from '../testing/index.js';

const FILES = Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`f${i}`, linesOf(`file${i}`)]));
const reads = (count) => Array.from({ length: count }, (_, i) => call('read_file', { path: `f${i}` }));
const idle = (count) => Array(count).fill(call('file_stat', { path: 'f0' }));
const priced = (cacheRead, cacheWrite) => ({ prices: { [OPUS]: { input: 1, output: 5, cacheRead, cacheWrite } } });

describe('the rent-or-buy rule', () => {
  async function firstRebase(runtime) {
    const { run } = await agent({ script: [...reads(40), 'Done.'], files: FILES, runtime });
    return (await run()).prefixBreaks[0]?.round;
  }

  test('folds sooner the dearer cache reads are, at once with no cache, and never with a free one', async () => {
    const [none, dear, cheap, free] = await Promise.all(
      [priced(1, 1), priced(0.1, 1.25), priced(0.05, 1.25), priced(0, 1)].map(firstRebase),
    );
    expect([none, free]).toEqual([12, undefined]);
    expect(none).toBeLessThan(dear);
    expect(dear).toBeLessThan(cheap);
  });

  test('lowers the bill, and a later rebase reads the settled zone from cache', async () => {
    const script = [
      ...reads(40).map((reply) => ({ ...reply, text: 'Some prose that stays. '.repeat(20) })),
      ...idle(40),
      'Done.',
    ];
    const files = { ...FILES, 'AGENTS.md': 'A guide takes one of the four marks.' };
    const [folding, appending] = [await agent({ script, files }), await agent({ script, files })];
    const { prefixBreaks } = await folding.run();
    await appending.run({ profile: { context: { folding: 'off' } } });
    expect(folding.provider.bill.cost).toBeLessThan(0.75 * appending.provider.bill.cost);
    const [first, second] = prefixBreaks.map(({ round }) => folding.provider.requests[round - 1].usage.cacheReadTokens);
    expect(second).toBeGreaterThan(first + 2000);
  });

  test('folds for free once the cache has expired', async () => {
    const clock = fakeClock();
    const { run } = await agent({ script: [...reads(12), 'One.', 'Two.', 'Three.'], files: FILES, clock });
    const { conversation } = await run();
    expect((await run({ conversation })).prefixBreaks).toEqual([]);
    await clock.advance(6 * 60_000);
    expect((await run({ conversation })).prefixBreaks).toMatchObject([
      { planned: true, reason: expect.stringContaining('expired') },
    ]);
  });

  test('waits for the next turn rather than strip reasoning that is still in use', async () => {
    const thinking = reads(36).map((reply) => ({ ...reply, reasoning: 'Weighing it up. '.repeat(400) }));
    const { run } = await agent({ script: [...thinking, 'One.', 'Two.'], files: FILES });
    const { conversation, prefixBreaks } = await run();
    expect(prefixBreaks).toEqual([]);
    expect((await run({ conversation })).prefixBreaks).toMatchObject([{ round: 1, planned: true }]);
  });
});

describe('what folds', () => {
  const eager = { files: FILES, runtime: priced(1, 1) };

  test('a call goes whole, with its result, and recall returns both', async () => {
    const content = linesOf('written');
    const steps = [{ ...call('write_file', { path: 'new.txt', content }), text: 'Writing it.' }, ...idle(11)];
    const script = ({ text, results }) =>
      steps.shift() ??
      (results[0].text.includes('[call:')
        ? 'Done.'
        : call('recall', { id: /\[folded (c\d+): wrote new.txt\]/.exec(text)[1] }));
    const { run, provider, results } = await agent({ script, ...eager });
    await run();
    const { messages, text } = provider.requests.at(-2);
    expect(text).not.toContain('written line');
    expect(messages.slice(1, 3)).toMatchObject([
      { role: 'assistant', text: 'Writing it.', calls: [] },
      { role: 'user', text: expect.stringContaining('[folded') },
    ]);
    expect(results().at(-1).text).toContain(`Wrote 150 lines.\n[call: write_file]\npath: new.txt\ncontent: ${content}`);
  });

  test.each([
    ['all', false, false],
    ['superseded', false, true],
    ['off', true, true],
  ])('under %s, a covered read stays: %s, and an old one: %s', async (folding, covered, old) => {
    const script = [
      call('read_file', { path: 'f1', offset: 5, limit: 50 }),
      call('read_file', { path: 'f2' }),
      call('read_file', { path: 'f1' }),
      ...idle(3),
      'Done.',
    ];
    const { run, provider } = await agent({ script, ...eager });
    await run({ profile: { context: { folding, recentRounds: 4 } } });
    const { text } = provider.requests.at(-1);
    expect([text.includes('[lines 5-54'), text.includes('file2 line'), text.includes('file1 line 150')]).toEqual([
      covered,
      old,
      true,
    ]);
  });

  test('a recent read stays while it shows lines that a later one of a shifted file does not', async () => {
    const part = call('read_file', { path: 'f1', offset: 1, limit: 50 });
    const { run, provider } = await agent({
      script: [
        part,
        call('edit_file', { path: 'f1', old_string: 'file1 line 1 ', new_string: '\n'.repeat(20) }),
        part,
        ...idle(2),
        'Done.',
      ],
      ...eager,
    });
    await run();
    expect(provider.requests.at(-1).text).toContain('file1 line 50 ');
  });

  test('an empty poll is superseded by the next, and one with output is not', async () => {
    const start = call('execute_command', { command: 'echo first words; exec sleep 600', background: true });
    const peek = call('command_output', { wait_secs: 0 });
    const { run, provider } = await agent({
      script: [start, call('command_output', { until: 'words' }), peek, peek, peek, 'Done.'],
      ...eager,
    });
    await run();
    const { text } = provider.requests.at(-1);
    expect([text.match(/\[folded c\d+: waited/g).length, text.includes('first words\n[running')]).toEqual([2, true]);
  });

  test('without recall, nothing folds for its age', async () => {
    const { run } = await agent({ script: [...reads(14), 'Done.'], ...eager });
    expect((await run({ profile: { tools: { recall: false } } })).prefixBreaks).toEqual([]);
  });

  test('signed reasoning is removed once, and a resume sends the same', async () => {
    const { run, open, request, provider } = await agent({ script: [...reads(36), 'One.', 'Two.'], files: FILES });
    const { conversation, prefixBreaks } = await run();
    expect((await open().run(request({ conversation }))).prefixBreaks).toEqual([]);
    const thinking = provider.requests.at(-1).messages.filter(({ reasoning }) => reasoning);
    expect([prefixBreaks.length, thinking.length, provider.refusals]).toEqual([1, 38 - prefixBreaks[0].round, []]);
  });

  test('a rebase leaves one copy of a guide that changed', async () => {
    const clock = fakeClock();
    const { run, root, provider } = await agent({ script: () => 'Hi.', files: { 'AGENTS.md': 'Use tabs.' }, clock });
    const { conversation } = await run();
    put(root, { 'AGENTS.md': 'Use spaces.' });
    await run({ conversation });
    await clock.advance(6 * 60_000);
    await run({ conversation });
    const { messages, text } = provider.requests.at(-1);
    expect([text.match(/Use \w+\./g), messages[0].text]).toEqual([
      ['Use spaces.'],
      expect.stringContaining('Use spaces.'),
    ]);
  });
});

describe('a repeated read', () => {
  const read = call('read_file', { path: 'f1' });
  const edit = call('edit_file', { path: 'f1', old_string: 'file1 line 70 ', new_string: 'changed ' });

  test('says unchanged or gives the hunks, and asked again at once gives the whole', async () => {
    const {
      run,
      results,
      read: onDisk,
    } = await agent({ script: [read, read, edit, read, read, 'Done.'], files: FILES });
    await run();
    const [, unchanged, , changed, whole] = results().map(({ text }) => text);
    expect(unchanged).toMatch(/^Unchanged.*recall id=c\d+$/);
    expect(changed).toMatch(
      /@@ -69,3 \+69,3 @@\n file1 line 69.*\n-file1 line 70.*\n\+changed of.*\n file1 line 71.*\n$/,
    );
    expect(whole).toBe(onDisk('f1'));
  });

  test('gives the whole text through recall', async () => {
    const steps = [read, edit, read];
    const script = ({ results }) =>
      steps.shift() ??
      (results[0].text.startsWith('Changed') ? call('recall', { id: /id=(\S+)/.exec(results[0].text)[1] }) : 'Done.');
    const { run, results, read: onDisk } = await agent({ script, files: FILES });
    await run();
    expect(results().at(-1).text.startsWith(onDisk('f1'))).toBe(true);
  });

  test('is whole again after a fold, after a compaction, and in another conversation', async () => {
    const script = [read, ...idle(11), read, 'One.', 'A summary.', read, 'Two.', read, 'Three.'];
    const { run, results } = await agent({ script, files: FILES, runtime: priced(1, 1) });
    const { conversation } = await run();
    await run({ conversation, compact: true });
    await run();
    expect(results().filter(({ text }) => text === FILES.f1)).toHaveLength(4);
  });

  test('keeps the copy that it refers to in sight, however old', async () => {
    const { run, provider } = await agent({
      script: [read, ...idle(8), read, ...idle(8), 'Done.'],
      files: FILES,
      runtime: priced(1, 1),
    });
    await run();
    expect(provider.requests.at(-1).text).toMatch(/file1 line 150[\s\S]*\[folded[\s\S]*Unchanged/);
  });
});
