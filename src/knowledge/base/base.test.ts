import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { agent, call, linesOf, PNG, put, scratch } from '../../../test/harness.js';
import { loadSettings } from '../../cli/settings/settings.js';
import { knowledgeSearchTool, openKnowledge } from '../index.js';
import { snapshotKnowledge } from './index.js';

const REFUNDS = `${linesOf('filler', 40)}\nRefunds take nine days.\nAsk for the café voucher.\n`;
const DOCS = { 'docs/policy.md': REFUNDS, 'docs/ship.txt': 'Parcels leave on Tuesdays.\n' };

function project(files = DOCS, options = {}) {
  const [root, home] = [scratch(files), scratch()];
  const open = (more = {}) => openKnowledge({ root, env: { HOME: home }, ...options, ...more });
  const first = async (query) => (await open().search(query)).passages[0];
  return { root, home, open, base: open(), first, folder: join(root, '.longhaul/knowledge') };
}

function inMemory() {
  const held = new Map();
  return {
    list: async () => [...held.values()],
    put: async (source) => void held.set(source.name, source),
    delete: async (name) => void held.delete(name),
  };
}

describe('a knowledge base', () => {
  it("holds none of the project's secrets", async () => {
    const { base, first } = project({ 'docs/prod.env': 'SMTP_PASS=hunter2', 'docs/mail.md': 'Refunds use hunter2.' });
    await base.add(['docs']);
    expect(await first('refunds')).toMatchObject({ text: 'Refunds use [redacted key].', freshness: 'fresh' });
  });

  it('cites the source, the very lines, the hash and the date of each passage', async () => {
    const { base, first } = project(DOCS, { clock: { now: () => Date.UTC(2026, 0, 2) } });
    expect((await base.add(['docs'])).added).toEqual(Object.keys(DOCS));
    const { source, lines, hash, date, text, freshness } = await first('how long does a refund take?');
    expect([source, date, freshness]).toEqual(['docs/policy.md', '2026-01-02T00:00:00.000Z', 'fresh']);
    expect(hash).toBe(createHash('sha256').update(REFUNDS).digest('hex'));
    expect(text).toContain('nine days');
    const cited = REFUNDS.split('\n').slice(lines[0] - 1, lines[1]);
    expect(cited.join('\n')).toBe(text);
  });

  it('flags changed and missing files until they are added again or removed', async () => {
    const { root, base, first } = project();
    await base.add(['.']);
    put(root, { 'docs/policy.md': 'Refunds take two days.' });
    rmSync(join(root, 'docs/ship.txt'));
    expect((await base.status()).map(({ freshness }) => freshness)).toEqual(['changed', 'missing']);
    expect(await first('refunds')).toMatchObject({ freshness: 'changed', text: expect.stringContaining('nine') });
    expect((await base.add(['docs'])).updated).toEqual(['docs/policy.md']);
    expect(await base.remove(['docs/ship.txt'])).toEqual(['docs/ship.txt']);
    expect(await first('refunds')).toMatchObject({ freshness: 'fresh', text: 'Refunds take two days.' });
    expect(await first('parcels')).toBeUndefined();
    await expect(base.remove(['docs/policy.md', 'doc'])).rejects.toMatchObject({ code: 'no_source' });
    expect(await base.status()).toHaveLength(1);
  });

  it('takes a file that was saved another way for the same file', async () => {
    const { root, base } = project();
    await base.add(['docs']);
    const windows = `\uFEFF${REFUNDS.replaceAll('\n', '\r\n')}`;
    for (const bytes of [windows, Buffer.from(windows, 'utf16le'), Buffer.from(REFUNDS, 'latin1')]) {
      put(root, { 'docs/policy.md': bytes });
      expect((await base.add(['docs/policy.md'])).unchanged).toEqual(['docs/policy.md']);
    }
  });

  it('reads HTML as its text, on the lines of the file', async () => {
    const page =
      '<script>\nif (a<b) track("<p>")\n</script><!-- old\nprice -->\n<p\nclass="x">T<b>ea</b> &amp; cake</p><p>Scones';
    const { base, first } = project({ 'menu.html': page });
    await base.add(['menu.html']);
    expect(await first('tea')).toMatchObject({ text: 'Tea & cake Scones', lines: [6, 6] });
    expect(await first('track price class')).toBeUndefined();
  });

  it('refuses a named file that it cannot read, adding nothing, and skips one in a folder', async () => {
    const { base, home } = project({ ...DOCS, 'docs/a.png': PNG, 'docs/b.pdf': '%PDF-1.4 text', 'docs/c.md': ' \n' });
    put(home, { '.ssh/config': 'Host *' });
    const refusals = { 'docs/b.pdf': /Convert it/, 'docs/none': /does not exist/, '~/.ssh/config': /credentials/ };
    for (const [path, message] of Object.entries(refusals))
      await expect(base.add(['docs/ship.txt', path])).rejects.toThrow(message);
    expect(await base.status()).toEqual([]);
    expect((await base.add(['docs'])).skipped.map(({ source }) => source).join()).toBe(
      'docs/a.png,docs/b.pdf,docs/c.md',
    );
  });

  it("leaves out a folder's hidden, ignored and linked files", async () => {
    const { root, base } = project({ 'a.md': 'a', '.env': 'b', '.gitignore': 'keys.txt', 'keys.txt': 'c' });
    symlinkSync(join(scratch({ d: 'd' }), 'd'), join(root, 'link.md'));
    expect((await base.add(['.'])).added).toEqual(['a.md']);
  });

  it('loses nothing to two writers at once, nor to the draft of one that was killed', async () => {
    const { open, folder } = project();
    put(folder, { '.longhaul-1.tmp': '{"format":1,"na' });
    await Promise.all([['docs/policy.md'], ['docs/ship.txt'], ['docs']].map((paths) => open().add(paths)));
    expect((await open().status()).map(({ source }) => source)).toEqual(Object.keys(DOCS));
  });

  it('is one for a repository, from whichever folder', async () => {
    const { root, open } = project({ ...DOCS, '.git/HEAD': '' });
    await open({ root: join(root, 'docs') }).add(['ship.txt']);
    expect((await open().status()).map(({ source }) => source)).toEqual(['docs/ship.txt']);
  });

  it('opens what the first release stored, and says what to do about a newer or damaged record', async () => {
    const { root, first, folder } = project({});
    cpSync('test/formats-knowledge/1', folder, { recursive: true });
    expect(await first('parcels')).toMatchObject({ source: 'docs/ship.txt', lines: [1, 1], freshness: 'missing' });
    const record = `.longhaul/knowledge/${readdirSync(folder)[0]}`;
    put(root, { [record]: '{"format":2}\n' });
    await expect(first('parcels')).rejects.toMatchObject({ code: 'newer_format' });
    put(root, { [record]: '<<<<<<< HEAD\n' });
    await expect(first('parcels')).rejects.toMatchObject({ code: 'knowledge_damaged' });
  });

  it('neither reads nor writes through a link out of the project', async () => {
    const { root, base } = project();
    const elsewhere = scratch();
    symlinkSync(elsewhere, join(root, '.longhaul'));
    await expect(base.add(['docs'])).rejects.toMatchObject({ code: 'knowledge_outside' });
    expect(readdirSync(elsewhere)).toEqual([]);
  });

  it('pays for each embedding once, and falls back on words when the model fails', async () => {
    const embedded = [];
    const doEmbed = async ({ values }) => {
      if (values.includes('parcels')) throw new Error('Overloaded');
      embedded.push(...values);
      return { embeddings: values.map((text) => (/Parcels|postage/.test(text) ? [1, 0] : [0, 1])) };
    };
    const { base, first, open } = project(DOCS, { embeddingModel: { modelId: 'tiny', doEmbed } });
    await base.add(['docs']);
    for (let time = 0; time < 2; time++) expect((await first('postage')).source).toBe('docs/ship.txt');
    expect(embedded).toEqual([...new Set(embedded)]);
    expect(await open().search('parcels')).toMatchObject({ degraded: /Overloaded/, passages: [{ lines: [1, 1] }] });
  });

  it("keeps a large base's index up to date, and does without one that is damaged", async () => {
    const { root, home, base, first } = project({ ...DOCS, 'big.txt': `${'-'.repeat(500_000)}\nzebra` });
    await base.add(['.']);
    expect((await first('zebra')).source).toBe('big.txt');
    put(root, { 'docs/ship.txt': 'Crates leave on Fridays.' });
    await base.add(['docs']);
    expect([await first('parcels'), (await first('crates')).source]).toEqual([undefined, 'docs/ship.txt']);
    const indexes = join(home, '.local/state/longhaul/cache/knowledge/words');
    writeFileSync(join(indexes, readdirSync(indexes)[0]), 'not a database'.repeat(100));
    expect((await first('crates')).source).toBe('docs/ship.txt');
    expect(readdirSync(indexes)).toEqual([]);
  });
});

describe('knowledge_search', () => {
  async function searching(query, { files = DOCS, store } = {}) {
    const tools = [knowledgeSearchTool({ store, env: {} })];
    const script = ({ results }) => (results.length ? 'Done.' : call('knowledge_search', { query }));
    const place = await agent({ files, script, runtime: { tools } });
    const answer = async (more) => {
      await place.run(more);
      return place.provider.requests.at(-1).results[0].text;
    };
    return { ...place, answer, base: openKnowledge({ root: place.root, store, env: place.env }) };
  }

  it("finds the base of the run's folder at each call, and flags what is stale", async () => {
    const { answer, base, root } = await searching('parcels');
    expect(await answer()).toContain('no knowledge base');
    await base.add(['docs']);
    expect(await answer()).toMatch(/^\[docs\/ship.txt:1 \(\w{12}, [\d-]{10}\)\]\nParcels leave on Tuesdays.$/);
    rmSync(join(root, 'docs/ship.txt'));
    expect(await answer()).toContain('STALE: the file is gone');
  });

  it('does not take the sources of a snapshot for missing', async () => {
    const live = project();
    await live.base.add(['docs']);
    const { answer } = await searching('parcels', { files: snapshotKnowledge(live.root) });
    expect(await answer()).toMatch(/\d\)\]\nParcels/);
  });

  it("finds nothing of a suite's files in a snapshot", async () => {
    const live = project({ ...DOCS, 'evals/one/case.yaml': 'graders: {contains: parcels by drone}' });
    await live.base.add(['.']);
    const { answer } = await searching('parcels', { files: snapshotKnowledge(live.root, [join(live.root, 'evals')]) });
    expect(await answer()).toMatch(/^[^\n]+\nParcels leave on Tuesdays.$/);
  });

  it('gives nothing of a file that the profile may not read', async () => {
    const { answer, base } = await searching('parcels refunds');
    await base.add(['docs']);
    const denying = (path) => answer({ profile: { permissions: { read_file: { [path]: 'deny' } } } });
    const rest = await denying('*ship.txt');
    expect([rest.includes('Refunds'), rest.includes('Parcels')]).toEqual([true, false]);
    expect(await denying('.longhaul')).toContain('permissions deny');
  });

  it('follows no link out of the project, to a record or to a source', async () => {
    const other = project();
    await other.base.add(['docs/ship.txt']);
    const { answer, base, root } = await searching('parcels refunds');
    await base.add(['docs/policy.md']);
    const [record] = readdirSync(other.folder);
    symlinkSync(join(other.folder, record), join(root, '.longhaul/knowledge', record));
    rmSync(join(root, 'docs/policy.md'));
    symlinkSync(join(other.root, 'docs/ship.txt'), join(root, 'docs/policy.md'));
    expect(await answer()).toContain('Refunds');
    expect(await answer()).not.toMatch(/Parcels|STALE/);
  });

  it('searches a store of your own, with no workspace too', async () => {
    const { answer, base, root } = await searching('parcels', { store: inMemory() });
    await base.add(['docs']);
    expect(await answer({ workspace: undefined })).toContain('Tuesdays');
    expect(readdirSync(root)).toEqual(['docs']);
  });

  it('is registered by the command only where there is a base, or a profile names it', async () => {
    const { root, home, base, folder } = project({ ...DOCS, 'off.yaml': 'tools: {knowledge_search: false}' });
    const registered = async (flags = {}) =>
      (await loadSettings(flags, { root, env: { HOME: home }, isTrusted: async () => true })).options.tools?.length ??
      0;
    mkdirSync(folder, { recursive: true });
    expect([await registered(), await registered({ profile: 'off.yaml' })]).toEqual([0, 1]);
    await base.add(['docs']);
    expect(await registered()).toBe(1);
  });
});
