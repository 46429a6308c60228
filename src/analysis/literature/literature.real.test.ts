// The clients against replies that the real services once gave, served on loopback.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { TEST_DATA } from '../../../test/harness.js';
import { articlesByPmid, pubmedSearches } from './index.js';
import { esearch, services } from './literature.fixture.js';

const recorded = (name) => readFileSync(join(TEST_DATA, 'api', name), 'utf8');
const search = { action: 'search', query: 'anything' };
const searching = (found, summaries) => services(({ pathname }) => (pathname.includes('esearch') ? found : summaries));

test('a search gives the citations of what it found', async () => {
  const { ask } = await searching(esearch(['11850928']), recorded('esummary1.xml'));
  expect(await ask('pubmed', search)).toBe(
    '1 paper.\nPMID 11850928 | Zirconium granuloma following treatment of rhus dermatitis. | LoPresti PJ et al. Arch Dermatol 1965',
  );
});

test.each([
  ['esearch1.xml', '8 of 63 papers.\nPMID 41282813\n'],
  ['esearch3.xml', '6 of 2651 papers.\nPMID 11121077\n'],
  ['esearch8.xml', 'PubMed answered: no papers match. It does not know abcXYZ.'],
])('%s is read, and is a search on record', async (name, text) => {
  const { ask, literature } = await searching(recorded(name), recorded('esummary1.xml'));
  expect(await ask('pubmed', search)).toContain(text);
  expect(pubmedSearches(literature.record)).toHaveLength(1);
  expect(articlesByPmid(literature.record).has('11850928')).toBe(false);
});

test.each([
  [200, 'esummary8.xml', 'Neither query_key nor id specified'],
  [200, 'eutils_rate_limit_error.json', 'API rate limit exceeded'],
  [429, 'eutils_rate_limit_error.json', 'API rate limit exceeded'],
])('a %i with %s is an outage', async (status, name, said) => {
  const { ask, literature } = await searching(recorded('esearch1.xml'), { status, body: recorded(name) });
  await expect(ask('pubmed', search)).rejects.toMatchObject({
    code: 'service_outage',
    message: expect.stringContaining(said),
  });
  expect(literature.record.lookups).toEqual([]);
});

test.each([
  ['pubmed1.xml', ['12091962', '9997'], 'Olivero JM Soc Justice 1990 | Review\n(No abstract.)'],
  ['pubmed2.xml', ['11748933', '11700088'], 'Cryobiology 2001'],
  ['pubmed4.xml', ['27797938'], 'genetic variants at the TERT gene region'],
  ['pubmed4.xml', ['27797938'], 'linkage disequilibrium r^2<0.25'],
])('%s gives its own papers, and none that those cite', async (name, pmids, text) => {
  const { ask, literature } = await services(() => recorded(name));
  expect(await ask('pubmed', { action: 'details', pmids })).toContain(text);
  expect([...articlesByPmid(literature.record).keys()]).toEqual(pmids);
});

test("full text is fetched by the paper's id in PubMed Central", async () => {
  const { ask, requests } = await services(({ searchParams }) =>
    recorded(searchParams.get('db') === 'pmc' ? 'efetch_pmc.xml' : 'pubmed4.xml'),
  );
  expect(await ask('pubmed', { action: 'fulltext', pmids: ['27797938'] })).toContain(
    'corrected to −15.1% in the published',
  );
  expect(requests[1].url.searchParams.get('id')).toBe('5442267');
});

test('a gene is found by its symbol, and by a common name that is only an alias', async () => {
  const { ask } = await services(({ searchParams }) => {
    const q = searchParams.get('q');
    if (q.includes('BRAF')) return recorded('mygene_get_braf.json');
    return recorded(q.startsWith('alias:') ? 'mygene_search_pdl1.json' : 'mygene_get_pdl1_empty.json');
  });
  expect(await ask('search_gene', { query: 'BRAF' })).toContain(
    'Entrez 673 | Ensembl ENSG00000157764 | UniProt P15056',
  );
  expect(await ask('search_gene', { query: 'PD-L1' })).toMatch(/^Genes by alias: 1\.\nCD274 /);
});

test('pathways come without their highlighting', async () => {
  const { ask } = await services(() => recorded('reactome_search_mapk_limit3.json'));
  expect(await ask('search_pathway', { query: 'MAPK', limit: 2 })).toBe(
    'R-HSA-9652817 Signaling by MAPK mutants\nR-HSA-6802957 Oncogenic MAPK signaling',
  );
});

test("a protein's annotations get their names, and keep a NOT", async () => {
  const { ask } = await services(({ pathname }) =>
    recorded(pathname.includes('annotation') ? 'quickgo_annotations_braf.json' : 'quickgo_terms_braf.json'),
  );
  const text = await ask('lookup_go_term', { query: 'P15056' });
  expect(text).toContain(
    'NOT enables GO:0031267 small GTPase binding (IPI)\nenables GO:0004672 protein kinase activity (IEA, IDA',
  );
  expect(text).toContain('part of its 279 annotations');
  expect(await ask('lookup_go_term', { query: 'GO:0004672' })).toContain(
    'protein kinase activity | molecular_function | Catalysis',
  );
});

test('interactions come strongest first', async () => {
  const { ask } = await services(() => recorded('string_network_braf.json'));
  expect((await ask('search_interactions', { genes: ['BRAF', 'CDC37'] })).split('\n')[1]).toBe(
    'CDC37 NRAS 0.642 (0.046, 0.5, 0.304)',
  );
});
