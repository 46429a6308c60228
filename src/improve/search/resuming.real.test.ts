import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { put } from '../../../test/harness.js';
import { sweep } from './index.js';
import { CASES, obeying, RULE, searching } from './search.fixture.js';

const method = sweep(['Say ANT or BEE.', RULE]);
const one = sweep([RULE]);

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
    const { search, root, runtime, events } = await searching();
    const required = (more) => search({ method: one, resume: 'required', ...more });
    await expect(required()).rejects.toThrow('no search of this suite');
    const first = await search({ method: one });

    await expect(required({ searchModel: 'anthropic/claude-haiku-4-5' })).rejects.toThrow('differs in its models.');
    await expect(required({ method })).rejects.toThrow('differs in its method.');
    put(root, { 'skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies.\n---\nTidy up.\n' });
    for (const other of [{ approve: () => true }, { runtime: { ...runtime, skills: [join(root, 'skills')] } }])
      await expect(search({ method: one, resume: 'required' }, other)).rejects.toThrow('differs in its settings.');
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
