import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { put } from '../../../test/harness.js';
import { DEFAULT_NAMESPACE } from '../../agent/index.js';
import { journalAt, Shelf } from '../../journal/index.js';
import { readSearch, sweep } from './index.js';
import { CASES, obeying, RULE, searching } from './search.fixture.js';
import { splitCases } from './splits.js';
import { winnerOf } from './winner.js';

const method = sweep(['Say ANT or BEE.', RULE]);
const one = sweep([RULE]);

function open(where) {
  const journal = journalAt(where, {});
  onTestFinished(() => journal.close());
  return journal;
}

test('a sweep finds the better prompt, stores it, writes nothing live and never runs a final case', async () => {
  const { search, profile, suite, root, read, provider, runtime } = await searching();
  const result = await search({ method });

  expect(result).toMatchObject({
    winner: { profile: { prompt: { instructions: [RULE] } } },
    scores: { baseline: 0, winner: 1 },
    changes: [{ path: profile, before: 'Be kind.\n', after: `${RULE}\n` }],
    suite: { path: suite },
    failures: [{ case: 'cat' }, { case: 'dog' }],
    tried: 2,
  });
  expect(Object.keys(result.cases.final)).toEqual(['eel', 'fox']);
  expect(result.costUsd).toBeGreaterThan(0);
  expect([read('agent.md'), readdirSync(root).length]).toEqual(['Be kind.\n', 2]);
  expect(provider.requests.filter(({ text }) => /eel|fox/.test(text))).toEqual([]);
  expect(await readSearch(open(runtime.journal), result.id)).toEqual(result);
});

test('a method sees no final case and only scores of the selection, and its favourite wins nothing by its word', async () => {
  const { search } = await searching();
  const memorised = 'The answers are ANT and BEE.';
  let seen;
  const result = await search({
    method: {
      name: 'memorise',
      async search(handle) {
        seen = { handle: JSON.stringify(handle), trials: await handle.measure(memorised, ['ant', 'cat']) };
        return [memorised];
      },
    },
  });
  expect(seen.handle).not.toMatch(/"eel"|Say (cat|eel)/);
  expect(seen.trials).toEqual([
    { case: 'ant', score: 1, answer: 'ANT', feedback: expect.any(String) },
    { case: 'cat', score: 0 },
  ]);
  expect([result.winner, result.changes]).toEqual([undefined, []]);

  const prying = {
    name: 'pry',
    search: (handle) =>
      handle.measure(RULE, ['eel']).then(
        () => [],
        () => [RULE],
      ),
  };
  await expect(search({ method: prying })).rejects.toThrow('eel, which is no training or selection case');
});

describe('resuming', () => {
  test('an interrupted search pays only for what was unfinished, reflections included', async () => {
    const stop = new AbortController();
    const script = (request) => {
      if (request.text.includes('Reflect')) return RULE;
      if (request.system.includes(RULE) && request.text.includes('dog') && !stop.signal.aborted) stop.abort();
      return obeying(request);
    };
    const { search, provider } = await searching({ script });
    const reflecting = { name: 'reflect', search: async (handle) => [await handle.ask('Reflect.')] };
    await expect(search({ method: reflecting }, { signal: stop.signal, concurrency: 1 })).rejects.toMatchObject({
      code: 'interrupted',
    });
    const paid = provider.requests.length;

    const result = await search({ method: reflecting, resume: 'required' });
    expect(result.scores.winner).toBe(1);
    expect(provider.requests.slice(paid).map(({ text }) => /Say \w+/.exec(text)[0])).toEqual(['Say dog']);
    expect(await search({ method: reflecting })).toEqual(result);
    expect(provider.requests).toHaveLength(paid + 1);
  });

  test('it resumes only under the same identity, and a refusal names what differs', async () => {
    const { search, root, events } = await searching();
    const required = (more) => search({ method: one, resume: 'required', ...more });
    await expect(required()).rejects.toThrow('no search of this suite');
    const first = await search({ method: one });

    await expect(required({ searchModel: 'anthropic/claude-haiku-4-5' })).rejects.toThrow('differs in its models.');
    await expect(required({ method })).rejects.toThrow('differs in its method.');
    for (const [part, suite] of Object.entries({
      evaluationId: { cases: CASES, evaluationId: 'v2' },
      cases: { cases: CASES.with(5, { ...CASES[5], task: 'Say fox!' }) },
      judges: { cases: CASES.with(5, { ...CASES[5], graders: [{ contains: 'FOX' }] }) },
    })) {
      put(root, { 'words.json': JSON.stringify(suite) });
      await expect(required()).rejects.toThrow(`differs in its ${part}.`);
    }
    put(root, { 'words.json': JSON.stringify({ cases: CASES }) });
    expect((await search({ method: one, resume: 'never' })).id).not.toBe(first.id);

    put(root, { 'agent.md': 'Be brief.' });
    await search({ method: one });
    expect(events.findLast(({ type }) => type === 'started')).toMatchObject({ resumed: false, differs: ['profile'] });
  });

  test('one cap holds over attempts and reflections, and a higher one goes on', async () => {
    const usage = { inputTokens: 100, outputTokens: 10_000 };
    const script = (request) => ({ text: request.text.includes('Reflect') ? RULE : obeying(request), usage });
    const { search, provider } = await searching({ script });
    const reflecting = { name: 'reflect', search: async (handle) => [await handle.ask('Reflect.')] };
    await expect(search({ method: reflecting }, { maxCostUsd: 0.5, concurrency: 1 })).rejects.toMatchObject({
      code: 'max_cost',
    });
    expect(provider.requests).toHaveLength(3);
    expect((await search({ method: reflecting }, { maxCostUsd: 20 })).scores.winner).toBe(1);
    expect(provider.requests).toHaveLength(5);
  });

  test('a search that is running is not joined by a second', async () => {
    const { search } = await searching();
    const nested = { name: 'nested', search: () => search({ method: nested }) };
    await expect(search({ method: nested })).rejects.toThrow('running elsewhere');
  });

  test('an outage stops the search, and costs no candidate its place', async () => {
    let down = true;
    const script = (request) => (down && request.system.includes(RULE) ? { fail: { status: 401 } } : obeying(request));
    const { search } = await searching({ script });
    await expect(search({ method: one })).rejects.toMatchObject({ code: 'search_stopped' });
    down = false;
    expect((await search({ method: one })).scores.winner).toBe(1);
  });
});

test('it refuses before paying: no sandbox, a bad candidate, a key in the profile', async () => {
  const { search, provider, runtime } = await searching();
  const bare = { ...runtime, env: { ...runtime.env, PATH: '', LONGHAUL_SANDBOX: 'bubblewrap' } };
  await expect(search({ method }, { sandbox: true, runtime: bare })).rejects.toThrow('--no-sandbox');
  await expect(search({ method: sweep([RULE, ' ']) })).rejects.toThrow('Candidate 2: It is blank');
  await expect(search({ method, surface: 'promt' })).rejects.toMatchObject({ code: 'invalid_surface' });
  const mcp = { docs: { command: 'docs', env: { API_KEY: 'abcdefgh12345678' } } };
  await expect(search({ method, profile: { mcp } })).rejects.toMatchObject({ code: 'holds_key' });
  expect(provider.requests).toEqual([]);
});

test('a candidate that cannot run is refused, and the search goes on', async () => {
  const { search, events } = await searching();
  const wrong = { name: 'wrong', search: async () => ['{"raed_file": false}', '{"web_fetch": true}'] };
  expect((await search({ method: wrong, surface: 'tools' })).winner).toBeUndefined();
  expect(events.filter(({ type }) => type === 'refused').map(({ reason }) => reason)).toEqual([
    expect.stringContaining('raed_file'),
    'A candidate that a model wrote may not grant the tool web_fetch.',
  ]);
});

test('the winner beats the baseline at the goal, and never scores less', () => {
  const [baseline, better, betterCheaper, cheap, worse, unknown] = [
    [0.5, 2],
    [0.8, 4],
    [0.8, 3],
    [0.5, 1],
    [0.4, 0.1],
    [0.5, null],
  ].map(([score, costUsd]) => ({ score, costUsd }));
  expect(winnerOf(baseline, [better, betterCheaper, cheap], 'quality')).toBe(betterCheaper);
  expect(winnerOf(baseline, [cheap, worse], 'quality')).toBeUndefined();
  expect(winnerOf(baseline, [better, worse, unknown, cheap], 'cost')).toBe(cheap);
  expect(winnerOf(baseline, [better, worse, unknown], 'cost')).toBeUndefined();
});

describe('splits', () => {
  const many = (count) => Array.from({ length: count }, (_, n) => ({ id: `c${n}`, task: `Task ${n}` }));
  const placesOf = (cases) =>
    Object.fromEntries(Object.entries(splitCases(cases)).flatMap(([split, part]) => part.map(({ id }) => [id, split])));

  test('no case moves as a suite grows, and twins stay together', () => {
    const twins = many(40).map(({ id, task }) => ({ id: `twin-${id}`, task: ` ${task}\n`, graders: [{ equals: id }] }));
    const places = placesOf([...twins, ...many(200)]);
    expect(places).toMatchObject(placesOf(many(40)));
    for (const { id } of many(40)) expect(places[`twin-${id}`]).toBe(places[id]);
  });

  test('three cases are enough for three parts, and one is not', () => {
    for (let n = 3; n <= 30; n++) expect(new Set(Object.values(placesOf(many(n).slice(-3)))).size).toBe(3);
    expect(() => splitCases(many(1))).toThrow('no case left');
  });

  test('twins with different splits are refused', () => {
    expect(() => splitCases([...CASES, { ...CASES[0], id: 'again', split: 'final' }])).toThrow(
      'ant (train) and again (final)',
    );
  });
});

test('a result of format 1 opens, and a newer one is refused', async () => {
  const journal = open(undefined);
  const stored = JSON.parse(readFileSync(join(import.meta.dirname, 'format-1.json'), 'utf8'));
  const shelf = new Shelf(journal, DEFAULT_NAMESPACE, `search ${stored.id}`);
  await expect(readSearch(journal, stored.id)).rejects.toMatchObject({ code: 'no_search' });
  await shelf.update(() => stored);
  expect((await readSearch(journal, stored.id)).scores).toEqual({ baseline: 0, winner: 1 });
  await shelf.update(() => ({ ...stored, format: 2 }));
  await expect(readSearch(journal, stored.id)).rejects.toThrow('newer Longhaul');
});
