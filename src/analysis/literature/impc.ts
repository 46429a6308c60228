import { z } from 'zod';
import { formatCount, type Get, joined, json, listOf, lookup, phrase, quoted } from './lookup.js';

const MAX_GENES = 3;
const MAX_CALLS_READ = 500;
const MAX_PHENOTYPES = 25;

const geneFields = z.object({
  mgi_accession_id: z.string(),
  marker_symbol: z.string(),
  phenotyping_data_available: z.boolean().nullish(),
  not_significant_top_level_mp_terms: listOf(z.string()),
});
const callFields = z.object({
  mp_term_name: z.string().optional(),
  zygosity: z.string().optional(),
  p_value: z.number().optional(),
});

async function select<Fields extends z.ZodObject>(core: string, q: string, fields: Fields, rows: number, get: Get) {
  const { response } = await get('impc', {
    path: `/${core}/select`,
    query: { q, fl: Object.keys(fields.shape).join(','), rows, wt: 'json' },
    read: json(z.object({ response: z.object({ numFound: z.number(), docs: z.array(fields) }) })),
  });
  return response;
}

async function fetchPhenotypes(gene: z.infer<typeof geneFields>, get: Get): Promise<string> {
  const { mgi_accession_id: id, marker_symbol, not_significant_top_level_mp_terms: normal } = gene;
  const name = `${marker_symbol} (${id})`;
  const { numFound, docs } = await select(
    'genotype-phenotype',
    `marker_accession_id:${quoted(id)}`,
    callFields,
    MAX_CALLS_READ,
    get,
  );
  if (!numFound && !gene.phenotyping_data_available && !normal.length)
    return `${name} has not been phenotyped by IMPC. Untested is not the same as no phenotype.`;
  const strongestFirst = docs.toSorted((a, b) => (a.p_value ?? 0) - (b.p_value ?? 0));
  const phenotypes = [
    ...new Set(strongestFirst.map(({ mp_term_name, zygosity }) => joined(', ', mp_term_name ?? 'unnamed', zygosity))),
  ];
  const shown = phenotypes.slice(0, MAX_PHENOTYPES);
  return joined(
    '\n',
    `${name} was phenotyped. Significant phenotypes: ${formatCount(shown.length, phenotypes.length)}${numFound > docs.length ? ' or more' : ''}.`,
    ...shown,
    normal.length > 0 &&
      `Tested, with nothing significant: ${normal.map((system) => system.replace(/ phenotype$/, '')).join('; ')}.`,
    'Systems that are not named may be untested.',
  );
}

export const getImpcKoProfile = lookup({
  name: 'get_impc_ko_profile',
  description: "The phenotypes of a gene's knockout mice, from IMPC.",
  input: z.strictObject({ gene: phrase.describe('A mouse or human symbol') }),
  async answer({ gene }, get) {
    const q = `marker_symbol:${quoted(gene)} OR human_gene_symbol:${quoted(gene)}`;
    const { docs } = await select('gene', q, geneFields, MAX_GENES, get);
    const profiles = await Promise.all(docs.map((each) => fetchPhenotypes(each, get)));
    return { text: profiles.join('\n\n') || 'IMPC answered: it knows no such gene. That says nothing of a phenotype.' };
  },
});
