import { z } from 'zod';
import { joined, json, limitSchema, lookup, phrase } from './lookup.js';

const reply = z.object({
  results: z.array(z.object({ entries: z.array(z.object({ stId: z.string(), name: z.string() })) })),
});

export const searchPathway = lookup({
  name: 'search_pathway',
  description: 'Reactome pathways, by words or a gene.',
  input: z.strictObject({ query: phrase, species: phrase.default('Homo sapiens'), limit: limitSchema(8, 25) }),
  async answer({ query, species, limit }, get) {
    const { results } = await get('reactome', {
      path: '/search/query',
      query: { query, species, types: 'Pathway', cluster: 'true', rows: limit },
      read: json(reply),
      none: { says: /No entries found/i, value: { results: [] } },
    });
    const lines = results
      .flatMap(({ entries }) => entries)
      .slice(0, limit)
      .map(({ stId, name }) => `${stId} ${name.replace(/<[^<>]*>/g, '')}`);
    return { text: joined('\n', ...lines) || 'Reactome answered: no pathway matches.' };
  },
});
