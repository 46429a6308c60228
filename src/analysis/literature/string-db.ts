import { z } from 'zod';
import { formatCount, joined, json, limitSchema, lookup, phrase, taxon } from './lookup.js';

const score = z.coerce.number();
const edge = z.object({
  preferredName_A: z.string(),
  preferredName_B: z.string(),
  score,
  escore: score,
  dscore: score,
  tscore: score,
});

export const searchInteractions = lookup({
  name: 'search_interactions',
  description: "STRING: one protein's partners, or the links among several.",
  input: z.strictObject({ genes: z.array(phrase).min(1).max(50), species: taxon, limit: limitSchema(15, 50) }),
  async answer({ genes, species, limit }, get) {
    const isNetwork = genes.length > 1;
    const edges = await get('string', {
      path: isNetwork ? '/json/network' : '/json/interaction_partners',
      query: { identifiers: genes.join('\r'), species, limit: isNetwork ? undefined : limit },
      read: json<z.infer<typeof edge>[] | null>(z.array(edge)),
      none: { says: /did not find|nothing found|"Error"\s*:\s*"not found".*ErrorMessage/s, value: null },
    });
    if (!edges) return { text: `STRING answered: it knows no such protein in taxon ${species}.` };
    if (!edges.length) return { text: 'STRING answered: no links at medium confidence or above.' };
    const lines = edges
      .toSorted((a, b) => b.score - a.score)
      .map(
        (each) =>
          `${each.preferredName_A} ${each.preferredName_B} ${each.score} (${each.escore}, ${each.dscore}, ${each.tscore})`,
      );
    const unique = [...new Set(lines)];
    const shown = unique.slice(0, limit);
    const heading = `${formatCount(shown.length, unique.length)} links, not all physical. Score (experiments, databases, text mining):`;
    return { text: joined('\n', heading, ...shown) };
  },
});
