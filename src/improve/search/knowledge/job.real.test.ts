import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { call, OPUS, put, world } from '../../../../test/harness.js';
import { knowledgeSearchTool, openKnowledge } from '../../../knowledge/index.js';
import { activate, improve, propose, restore, review, sweep } from '../../index.js';
import { knowledgeJob } from './job.js';

const DOCS = { 'docs/refunds.md': 'Refunds take nine days.\n', 'docs/fax.md': 'Send a fax.\n' };
const SPLITS = { train: 1, selection: 1, final: 8 };
const suite = {
  name: 'support',
  variants: [{ name: 'live', profile: {} }],
  cases: Object.entries(SPLITS).flatMap(([split, length]) =>
    Array.from({ length }, (_, n) => ({
      id: `${split}-${n}`,
      split,
      task: `Customer ${split}-${n} asks how long refunds take.`,
      graders: [{ contains: 'two days' }],
    })),
  ),
};

const isJob = ({ text }) => text.includes('copy of the knowledge base');

/** The measured agent answers with whatever its search finds. A job's agent runs `edit`. */
async function project(edit) {
  const script = (request) => {
    if (request.results.length) return request.results[0].text || 'Done.';
    return isJob(request) ? edit() : call('knowledge_search', { query: 'refunds' });
  };
  const place = await world({ files: DOCS, script });
  const { root, env } = place;
  const base = openKnowledge({ root, env });
  await base.add(['docs']);
  const folder = join(root, '.longhaul/knowledge');
  const runtime = { model: OPUS, env, journal: join(place.base, 'journal.db'), tools: [knowledgeSearchTool({ env })] };
  const options = { runtime, sandbox: false };
  return {
    ...place,
    base,
    options,
    stored: () => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'utf8')]),
    search: (method = knowledgeJob(), more = {}) =>
      improve({ suite, surface: 'knowledge', repository: root, method }, { ...options, ...more }),
  };
}

const MEND = call('execute_command', {
  command: `echo 'Refunds take two days.' > docs/refunds.md; rm docs/fax.md; echo 'Use the form.' > forms.md
    ln -s "$HOME/private" leak.md`,
});

it("a job's better copy goes live only by activation, and can be restored", async () => {
  const { root, home, base, options, stored, search, provider, read } = await project(() => MEND);
  put(home, { private: 'private' });
  const before = stored();
  const result = await search();
  expect(result.scores).toEqual({ baseline: 0, winner: 1 });
  expect(
    [result.baseline, result.winner].map(({ files }) => /(\w+) days/.exec(Object.values(files).join())[1]),
  ).toEqual(['nine', 'two']);
  expect(provider.requests.find(isJob).text).toContain('train-0');
  for (const { text } of provider.requests.filter(isJob)) expect(text).not.toMatch(/selection-|final-/);

  const { digest: proposal, measurement } = await propose({ search: result.id, suite }, options);
  expect(measurement.decision).toBe('promote');
  const request = { proposal, authority: 'support', funder: 'support' };
  await review({ proposal, reviewer: 'lead', verdict: 'approve' }, options);
  expect(stored()).toEqual(before);

  await activate(request, options);
  expect(await base.status()).toMatchObject([
    { source: 'docs/refunds.md', revised: true, freshness: 'fresh' },
    { source: 'forms.md', revised: true, freshness: 'unchecked' },
  ]);
  expect(read('docs/refunds.md')).toBe(DOCS['docs/refunds.md']);
  expect((await base.add(['docs/refunds.md'])).unchanged).toHaveLength(1);
  put(root, { 'docs/refunds.md': 'Refunds take a week.' });
  await expect(base.add(['docs/refunds.md'])).rejects.toMatchObject({ code: 'revised_source' });
  expect((await base.search('refunds')).passages).toMatchObject([
    { text: 'Refunds take two days.', freshness: 'changed' },
  ]);

  await restore(request, options);
  expect(stored()).toEqual(before);
});

it('a job that is interrupted after its agent has finished does not pay for that agent again', async () => {
  const { search, provider } = await project(() => MEND);
  const stop = new AbortController();
  const onEvent = ({ type, candidate }) => type === 'measured' && candidate === 1 && stop.abort();
  await expect(search(undefined, { signal: stop.signal, onEvent })).rejects.toMatchObject({ code: 'interrupted' });
  const asked = provider.requests.length;
  expect((await search()).changes).toHaveLength(3);
  expect(provider.requests.slice(asked).map(({ text }) => /Customer (\w+)/.exec(text)[1])).not.toContain('train');
});

it('edits of your own are a candidate too, but no name that leads out of the base', async () => {
  const { search } = await project(() => 'Unused.');
  const editing = (name) => search(sweep([JSON.stringify({ edits: { [name]: 'Refunds take two days.' } })]));
  await expect(editing('../refunds.md')).rejects.toMatchObject({ code: 'invalid_candidate' });
  expect((await editing('docs/refunds.md')).changes).toHaveLength(1);
});
