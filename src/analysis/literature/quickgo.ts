import { z } from 'zod';
import { clip } from '../../core/index.js';
import { type Get, joined, json, limitSchema, lookup, phrase } from './lookup.js';

const GO_IDS = /^(GO:\d{7}[\s,]*)+$/i;
const UNIPROT_ACCESSION = /^(UniProtKB:)?([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2})$/;
/** QuickGO returns at most this many annotations in one reply. */
const ANNOTATIONS_READ = 100;

const resultsReader = <T>(item: z.ZodType<T>) => json(z.object({ numberOfHits: z.number(), results: z.array(item) }));
const readTerms = resultsReader(
  z.object({
    id: z.string(),
    name: z.string(),
    aspect: z.string().nullish(),
    isObsolete: z.boolean().nullish(),
    definition: z.object({ text: z.string().nullish() }).nullish(),
  }),
);
const readAnnotations = resultsReader(z.object({ goId: z.string(), qualifier: z.string(), goEvidence: z.string() }));

const fetchTerms = (ids: string[], get: Get) =>
  get('quickgo', { path: `/ontology/go/terms/${ids.join(',')}`, read: readTerms });

async function terms(query: string, limit: number, get: Get): Promise<string[]> {
  const { results } = GO_IDS.test(query)
    ? await fetchTerms(query.toUpperCase().match(/GO:\d{7}/g) ?? [], get)
    : await get('quickgo', { path: '/ontology/go/search', query: { query, limit }, read: readTerms });
  return results.map(({ id, name, aspect, isObsolete, definition }) =>
    joined(' | ', `${id} ${name}`, isObsolete && 'OBSOLETE', aspect, clip(definition?.text ?? '', 240)),
  );
}

/**
 * An annotation lacks its term's name, so the names are fetched too. Its qualifier may negate it, as in `NOT|enables`.
 */
async function annotations(geneProductId: string, limit: number, get: Get): Promise<string[]> {
  const query = { geneProductId, limit: ANNOTATIONS_READ };
  const { numberOfHits, results } = await get('quickgo', { path: '/annotation/search', query, read: readAnnotations });
  const claims = new Map<string, { goId: string; relation: string; evidence: Set<string> }>();
  for (const { goId, qualifier, goEvidence } of results) {
    const claim = claims.get(qualifier + goId) ?? { goId, relation: qualifier.replace('|', ' '), evidence: new Set() };
    claim.evidence.add(goEvidence);
    claims.set(qualifier + goId, claim);
  }
  const shown = [...claims.values()].slice(0, limit);
  if (!shown.length) return [];
  const named = await fetchTerms([...new Set(shown.map(({ goId }) => goId))], get);
  const lines = shown.map(({ goId, relation, evidence }) =>
    joined(' ', relation, goId, named.results.find(({ id }) => id === goId)?.name, `(${[...evidence].join(', ')})`),
  );
  const isPart = claims.size > shown.length || numberOfHits > results.length;
  return isPart ? [...lines, `[Only part of its ${numberOfHits} annotations.]`] : lines;
}

export const lookupGoTerm = lookup({
  name: 'lookup_go_term',
  description: "Gene Ontology terms by GO ids or by words, or a protein's by its UniProt accession.",
  input: z.strictObject({ query: phrase, limit: limitSchema(10, 40) }),
  async answer({ query, limit }, get) {
    const lines = await (UNIPROT_ACCESSION.test(query) ? annotations : terms)(query, limit, get);
    return { text: lines.join('\n') || 'QuickGO answered: nothing matches.' };
  },
});
