import { describe, expect, test } from 'vitest';
import { agent, call, collect, linesOf, PNG } from '../../../test/harness.js';
import { chat, data, served } from '../../model/server.fixture.js';
import { scriptedModel } from '../../testing/index.js';

const TASK = 'Read the six files, and then say pineapple.';
const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];
const filesOf = (content) => Object.fromEntries(NAMES.map((name) => [name, content(name)]));
const PROSE = filesOf((name) => linesOf(name, 70));
const read = (path, index) => chat.call('read_file', { path }, index);

/** Four characters a token, but one for each digit, comma and ideograph. */
function count(value) {
  const json = JSON.stringify(value);
  return Math.ceil((json.length + 3 * (json.match(/[\d\u4e00-\u9fff]|,(?=\d)/g)?.length ?? 0)) / 4);
}

/** As Ollama does, it keeps the system prompt and drops the oldest messages until the rest fit. */
function dropping(window, atOnce = 1) {
  const left = [...NAMES];
  return ({ tools, messages: [system, ...messages] }) => {
    const size = (kept) => count([tools, system, kept]);
    let kept = messages;
    while (kept.length > 1 && size(kept) > window) kept = kept.slice(1);
    const end = (reason) => [
      data({ choices: [], system_fingerprint: 'fp_ollama' }),
      ...chat.end(reason, Math.min(window, size(kept))),
    ];
    if (kept.length < messages.length || size(kept) > window) return [chat.text('Done.'), ...end('stop')];
    if (JSON.stringify(kept.at(-1)).includes('about to be cleared')) return [chat.text('Reading.'), ...end('stop')];
    if (left.length) return [...left.splice(0, atOnce).map(read), ...end('tool_calls')];
    return [chat.text(JSON.stringify(kept).includes(TASK) ? 'pineapple' : 'Done.'), ...end('stop')];
  };
}

const loaded = (tokens) => ({ '/api/ps': () => ({ models: [{ name: 'x:latest', context_length: tokens }] }) });

describe('a server that drops the start of a long prompt', () => {
  test.each([
    ['prose', 1, PROSE],
    ['prose', 6, PROSE],
    ['numbers', 1, filesOf(() => '123,456,789\n'.repeat(110))],
    ['Chinese', 1, filesOf(() => '这是一个很长的句子。\n'.repeat(110))],
  ])('never loses the task when it names its window: %s, %i files a round', async (_, atOnce, files) => {
    const { start, bodies } = await served('ollama/x', dropping(4096, atOnce), { files, routes: loaded(4096) });
    const run = await start({ task: TASK });
    expect(await run.result).toMatchObject({ outcome: 'succeeded', text: 'pineapple' });
    expect(bodies[0].max_tokens).toBe(1024);
    const [warning] = (await collect(run.events())).filter(({ type }) => type === 'warning');
    expect(warning.message).toMatch(/only 4096 tokens.*OLLAMA_CONTEXT_LENGTH/);
  });

  test.each(['ollama/x', 'compatible/x'])('is asked again once %s has loaded the model', async (model) => {
    const routes = {
      '/api/ps': () => (place.bodies.length ? loaded(4096)['/api/ps']() : { models: [] }),
      '/api/show': () => ({ model_info: { 'llama.context_length': 131_072 } }),
    };
    const place = await served(model, dropping(4096), { files: PROSE, routes });
    expect((await place.run({ task: TASK })).text).toBe('pineapple');
    expect(place.bodies.slice(0, 2).map(({ max_tokens }) => max_tokens)).toEqual([8192, 1024]);
  });

  test("has the window of the model's own file until the model is loaded", async () => {
    const routes = { '/api/ps': () => ({ models: [] }), '/api/show': () => ({ parameters: 'top_k 2\nnum_ctx  6000' }) };
    const { run, bodies } = await served('ollama/x', () => [chat.text('Hi.'), ...chat.end()], { routes });
    await run();
    expect(bodies[0].max_tokens).toBe(1500);
  });

  test('is believed over a profile that claims a larger window', async () => {
    const { run } = await served('ollama/x', dropping(4096), { files: PROSE, routes: loaded(4096) });
    expect((await run({ task: TASK, profile: { context: { windowTokens: 32_768 } } })).text).toBe('pineapple');
  });

  test.each([
    ['ollama/x', 1, 150],
    ['compatible/x', 1, 60],
    ['compatible/x', 3, 150],
    ['openrouter/x', 6, 150],
  ])('is found out by its count as %s, at %i files a round of %i lines', async (model, atOnce, lines) => {
    const files = filesOf((name) => linesOf(name, lines));
    const { run, bodies } = await served(model, dropping(4096, atOnce), { files });
    const { text, usage } = await run({ task: TASK });
    expect([text, usage.outputTokens]).toEqual(['pineapple', 10 * bodies.length]);
  });

  test.each([
    [loaded(4096), /window of 4096 tokens.*OLLAMA_CONTEXT_LENGTH/],
    [{}, /counted only 4096 tokens.*larger window/],
  ])('fails the turn, with the remedy, when the task alone is too long (%#)', async (routes, message) => {
    const { run } = await served('ollama/x', dropping(4096), { routes });
    expect(await run({ task: linesOf('task', 900) })).toMatchObject({
      resumable: true,
      text: '',
      error: { code: 'context_overflow', message: expect.stringMatching(message) },
    });
  });
});

test('llama-server is asked for its window, and another server is asked nothing', async () => {
  const routes = { '/props': () => ({ default_generation_settings: { n_ctx: 16_000 } }) };
  const answer = (_, number) => (number === 1 ? [read('a'), ...chat.end()] : [chat.text('Hi.'), ...chat.end()]);
  const llama = await served('compatible/x', answer, { routes, headers: { server: 'llama.cpp' } });
  const other = await served('compatible/x', answer, { routes });
  await Promise.all([llama.run(), other.run()]);
  expect([llama.bodies[1].max_tokens, new Set(other.paths).size]).toEqual([4000, 1]);
});

test('a task that a summary must replace is named in a warning, and a short one is always kept', async () => {
  const outcomes = [];
  for (const task of [linesOf('task', 230), `${TASK} ${linesOf('task', 120)}`]) {
    const window = task.startsWith(TASK) ? 6000 : 8500;
    const { start, bodies } = await served('ollama/x', dropping(window), { files: PROSE, routes: loaded(window) });
    const events = await collect((await start({ task, profile: { context: { folding: 'off' } } })).events());
    const warned = events.some(({ message }) => message?.includes('only a summary'));
    outcomes.push([warned, JSON.stringify(bodies.at(-1)).includes('task line 100')]);
  }
  expect(outcomes).toEqual([
    [true, false],
    [false, true],
  ]);
});

describe('a low count is no alarm', () => {
  const LARGE = filesOf((name) => linesOf(name, 300));

  async function expectNoAlarm(files, counter) {
    const answer = (body, number) => {
      const next = Object.keys(files)[body.messages.filter(({ role }) => role === 'tool').length];
      return [next ? read(next, number) : chat.text('All read.'), ...chat.end('stop', counter(body, number))];
    };
    const { start, bodies } = await served('compatible/x', answer, { files });
    const run = await start();
    const events = await collect(run.events());
    expect(
      events.filter(({ type, message }) => type === 'rebased' || /dropped part/.test(type === 'warning' && message)),
    ).toEqual([]);
    expect((await run.result).text).toBe('All read.');
    return bodies.length;
  }

  test('where the server counts only what it had not cached', async () => {
    let cached = 0;
    const requests = await expectNoAlarm(LARGE, (body) => {
      const fresh = count(body) - cached;
      cached += fresh;
      return fresh || 1;
    });
    expect(requests).toBeLessThanOrEqual(8);
  });

  test.each([10, 1000, 1500, 5000])('where every count is %i', async (tokens) => {
    expect(await expectNoAlarm(LARGE, () => tokens)).toBe(7);
  });

  test('where one count was too high', async () => {
    expect(await expectNoAlarm(PROSE, (body, number) => (number === 2 ? 50_000 : count(body)))).toBe(7);
  });

  test('where long runs of one character make few tokens', async () => {
    const files = filesOf(() => `${' '.repeat(120)}x\n${'='.repeat(120)}\n`.repeat(50));
    const counter = (body) => count(JSON.stringify(body).replace(/(.)\1{15,}/g, '$1$1$1$1'));
    expect(await expectNoAlarm(files, counter)).toBe(7);
  });

  test('where a scripted model makes it up', async () => {
    const usage = (inputTokens) => ({ inputTokens, outputTokens: 1 });
    const model = scriptedModel([
      { ...call('read_file', { path: 'a' }), usage: usage(3000) },
      { text: 'Read.', usage: usage(2000) },
    ]);
    const { run } = await agent({ files: LARGE, runtime: { model } });
    expect((await run()).text).toBe('Read.');
  });

  test('where images and reasoning are not counted', async () => {
    const look = { ...call('read_file', { path: 'dot.png' }), reasoning: linesOf('thought', 400) };
    const script = [look, look, 'A dot.'].map((reply, index) => ({
      ...(typeof reply === 'string' ? { text: reply } : reply),
      usage: { inputTokens: 2100 + 30 * index, outputTokens: 4000 },
    }));
    const { run } = await agent({ script, files: { 'dot.png': PNG } });
    expect(await run()).toMatchObject({ text: 'A dot.', rounds: 3 });
  });
});
