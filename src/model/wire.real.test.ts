// One suite for every provider, over HTTP, against a server that refuses what the real one would.
import { describe, expect, test } from 'vitest';
import { agent, call, collect, eventually, whileTimePasses } from '../../test/harness.js';
import { fakeClock } from '../testing/index.js';

const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);
const FILES = { 'a.txt': 'alpha\n'.repeat(3000), 'b.txt': 'beta\n', 'dot.png': PNG };
const PRICE = { input: 10, output: 50, cacheRead: 1 };
const isBackOff = (ms) => ms <= 60_000;

describe.each([
  'anthropic/claude-opus-5-5',
  'openai/gpt-6.1-sol',
  'openai/gpt-5.2',
  'google/gemini-3.8-flash',
  'openrouter/anthropic/claude-sonnet-5.5',
  'ollama/qwen3',
  'compatible/deepseek-reasoner',
])('%s', (model) => {
  const setUp = (script, more = {}) =>
    agent({ script, files: FILES, runtime: { model, prices: { [model]: PRICE } }, ...more });

  test('streams a turn with parallel calls, and bills what the server counted', async () => {
    const reads = {
      text: 'Looking.',
      calls: ['a.txt', 'b.txt'].map((path) => ({ name: 'read_file', input: { path } })),
    };
    const { start, provider, results } = await setUp([reads, call('file_stat', { path: 'b.txt' }), 'All is well.']);
    const run = await start();
    const events = await collect(run.events());
    const { cost: _, ...counted } = provider.bill;

    expect(await run.result).toMatchObject({
      outcome: 'succeeded',
      text: 'All is well.',
      rounds: 3,
      usage: counted,
      prefixBreaks: [],
    });
    expect(events.flatMap((event) => (event.type === 'text_delta' ? event.text : [])).join('')).toBe(
      'Looking.All is well.',
    );
    expect(results()[1].text).toBe('beta\n');
    expect(provider.requests[2].usage.cacheReadTokens).toBeGreaterThan(0.9 * provider.requests[1].usage.inputTokens);
    expect(JSON.stringify(provider.requests[0].body)).toMatch(/"(max_tokens|max_output_tokens|maxOutputTokens)":\d+/);
  });

  test('replays reasoning intact, in another runtime too', async () => {
    const thought = { ...call('read_file', { path: 'b.txt' }), reasoning: 'I should look first.' };
    const { run, open, request, provider } = await setUp([thought, { text: 'Seen.', reasoning: 'Enough.' }, 'Again.']);
    const { conversation } = await run();
    expect(await open().run(request({ conversation }))).toMatchObject({ outcome: 'succeeded', prefixBreaks: [] });
    expect(provider.refusals).toEqual([]);
    expect(provider.requests[2].messages[1].reasoning).toBe(true);
  });

  test('stays valid across a rebase', async () => {
    const reads = ['a.txt', ...Array(12).fill('b.txt')].map((path) => ({
      ...call('read_file', { path }),
      reasoning: 'Next.',
    }));
    const { run, provider } = await setUp([...reads, 'Done.']);
    const { outcome, prefixBreaks } = await run({ profile: { context: { recentRounds: 2 } } });
    expect([outcome, provider.refusals]).toEqual(['succeeded', []]);
    expect(provider.requests.at(-1).text).not.toContain('alpha');
    expect(prefixBreaks.map(({ planned }) => planned)).not.toContain(false);
  });

  test('counts cached tokens once', async () => {
    const { run } = await setUp([
      { text: 'Hi.', usage: { inputTokens: 1000, cacheReadTokens: 900, outputTokens: 10 } },
    ]);
    const { usage, costUsd } = await run();
    expect(usage).toEqual({ inputTokens: 1000, cacheReadTokens: 900, cacheWriteTokens: 0, outputTokens: 10 });
    expect(costUsd).toBeCloseTo((100 * 10 + 900 * 1 + 10 * 50) / 1e6, 10);
  });

  test('shows an image as an image', async () => {
    const { run, provider } = await setUp([call('read_file', { path: 'dot.png' }), 'A dot.']);
    await run();
    expect(provider.requests[1].messages.at(-1).images).toBe(1);
    expect(provider.requests[1].text).not.toContain('iVBOR');
  });

  test('sends no blank text after an empty reply or a silent command', async () => {
    const { run, provider } = await setUp([
      { ...call('execute_command', { command: 'true' }), text: ' \n' },
      '',
      'Done.',
      'Here.',
    ]);
    const { conversation } = await run();
    expect(await run({ conversation, task: 'Hello \ud800?' })).toMatchObject({
      outcome: 'succeeded',
      text: 'Here.',
      prefixBreaks: [],
    });
    expect(provider.refusals).toEqual([]);
  });

  test('runs calls whose finish reason is stop, and refuses one cut off by the output limit', async () => {
    const write = (path, finish) => ({ ...call('write_file', { path, content: 'x' }), finish });
    const { run, read, results } = await setUp([write('one', 'stop'), write('two', 'length'), 'Done.']);
    await run();
    expect(read('one')).toBe('x');
    expect(() => read('two')).toThrow('ENOENT');
    expect(results()[1].text).toContain('output limit');
  });

  test('waits as long as retry-after asks', async () => {
    const clock = fakeClock();
    const { run, provider } = await setUp(
      [{ fail: { status: 429, headers: { 'retry-after': '17' } } }, { fail: { status: 503 } }, 'Through.'],
      { clock },
    );
    const running = run();
    await eventually(() => expect(clock.sleeping).toEqual([17_000]));
    await clock.advance(16_999);
    expect(provider.requests).toHaveLength(1);
    expect(await whileTimePasses(clock, running, isBackOff)).toMatchObject({
      text: 'Through.',
      rounds: 1,
      costUsd: expect.any(Number),
    });
  });

  test.each(['error-event', 'disconnect'])(
    'discards a reply that ends in %s, and runs none of its calls',
    async (fail) => {
      const clock = fakeClock();
      const broken = { ...call('write_file', { path: 'never', content: 'x' }), text: 'Half a tho', fail };
      const { run, read, provider } = await setUp([broken, 'Whole.'], { clock });
      expect(await whileTimePasses(clock, run(), isBackOff)).toMatchObject({
        text: 'Whole.',
        rounds: 1,
        costUsd: null,
      });
      expect(() => read('never')).toThrow('ENOENT');
      expect(provider.requests[1].text).toBe(provider.requests[0].text);
    },
  );

  test('gives up on a stalled stream and asks again', async () => {
    const clock = fakeClock();
    const { start } = await setUp([{ text: 'Well', fail: 'stall' }, 'Unstuck.'], { clock });
    const run = await start();
    for await (const event of run.events()) if (event.type === 'text_delta') break;
    const failure = (async () => {
      for await (const event of run.events()) if (event.type === 'request_failed') return event.message;
    })();
    expect(await whileTimePasses(clock, failure)).toBe('The provider sent nothing for 300 s.');
    const result = await whileTimePasses(clock, run.result, isBackOff);
    expect(result).toMatchObject({ outcome: 'succeeded', text: 'Unstuck.' });
  });

  test('does not repeat a request that was refused', async () => {
    const { run, provider } = await setUp([{ fail: { status: 401, message: 'bad key' } }]);
    expect(await run()).toMatchObject({
      outcome: 'failed',
      resumable: true,
      error: { message: expect.stringMatching(/401.*bad key.*Check the API key/) },
    });
    expect(provider.requests).toHaveLength(1);
  });

  test('compacts on an overflow error', async () => {
    let reads = 0;
    const script = ({ text }) =>
      text.includes('about to be cleared')
        ? 'Read a lot.'
        : ++reads <= 4
          ? call('read_file', { path: 'a.txt', offset: reads, limit: 1200 })
          : 'Done.';
    const { run, provider } = await setUp(script, { contextWindow: 9000 });
    expect(await run()).toMatchObject({ outcome: 'succeeded', text: 'Done.' });
    expect(provider.requests.filter(({ overflow }) => overflow)).toHaveLength(1);
    expect(provider.refusals).toEqual([]);
  });
});
