import { z } from 'zod';
import { clip } from '../../core/index.js';
import { formatCount, joined, json, limitSchema, listOf, lookup, phrase, quoted, taxon } from './lookup.js';

const FIELDS = 'symbol,name,summary,alias,type_of_gene,entrezgene,ensembl.gene,uniprot.Swiss-Prot';

const gene = z.object({
  symbol: z.string().optional(),
  name: z.string().optional(),
  summary: z.string().optional(),
  type_of_gene: z.string().optional(),
  entrezgene: z.coerce.string().optional(),
  alias: listOf(z.coerce.string()),
  ensembl: listOf(z.object({ gene: listOf(z.string()) })),
  uniprot: z.object({ 'Swiss-Prot': listOf(z.string()) }).optional(),
});
const read = json(z.object({ total: z.number(), hits: z.array(gene) }));

function describe({
  symbol,
  name,
  summary,
  type_of_gene,
  entrezgene,
  alias,
  ensembl,
  uniprot,
}: z.infer<typeof gene>): string {
  const labelled = (label: string, values: string[] = []) =>
    values.length > 0 && `${label} ${values.slice(0, 8).join(', ')}`;
  const facts = joined(
    ' | ',
    symbol,
    name,
    type_of_gene,
    entrezgene && `Entrez ${entrezgene}`,
    labelled(
      'Ensembl',
      ensembl.flatMap((each) => each.gene),
    ),
    labelled('UniProt', uniprot?.['Swiss-Prot']),
    labelled('also', alias),
  );
  return joined('\n', facts, summary && clip(summary, 600));
}

export const searchGene = lookup({
  name: 'search_gene',
  description: "A gene's ids and function, from MyGene.info.",
  input: z.strictObject({
    query: phrase.describe('A symbol, alias, id or name'),
    species: taxon,
    limit: limitSchema(3, 10),
  }),
  async answer({ query, species, limit }, get) {
    const value = quoted(query);
    const identifies = ['symbol', 'ensembl.gene', ...(/^\d+$/.test(query) ? ['entrezgene'] : [])];
    // One gene's symbol is often another's alias, so aliases count only when no symbol fits.
    for (const fields of [identifies, ['alias'], ['name']]) {
      const q = fields.map((name) => `${name}:${value}`).join(' OR ');
      const { total, hits } = await get('mygene', {
        path: '/query',
        query: { q, species, fields: FIELDS, size: limit },
        read,
      });
      const heading = `Genes by ${fields === identifies ? 'symbol or id' : fields[0]}: ${formatCount(hits.length, total)}.`;
      if (hits.length) return { text: joined('\n', heading, ...hits.map(describe)) };
    }
    return { text: `MyGene.info answered: no gene of taxon ${species} matches.` };
  },
});
