import { z } from 'zod';
import { formatCount, joined, json, limitSchema, lookup, taxon } from './lookup.js';

const named = z.object({ name: z.string() });
const call = z.object({
  condition: z.object({ anatEntity: named, cellType: named.nullish() }),
  expressionScore: z.object({ expressionScore: z.coerce.number(), expressionScoreConfidence: z.string().nullish() }),
  expressionState: z.string().nullish(),
});

function describe({ condition, expressionScore, expressionState }: z.infer<typeof call>): string {
  const cellType = condition.cellType?.name;
  return joined(
    ' | ',
    // `cellular_component` is the root of the cell types, and means "any".
    joined(' in ', cellType !== 'cellular_component' && cellType, condition.anatEntity.name),
    String(expressionScore.expressionScore),
    expressionState !== 'expressed' && expressionState,
    expressionScore.expressionScoreConfidence === 'low' && 'low confidence',
  );
}

export const searchBgeeExpression = lookup({
  name: 'search_bgee_expression',
  description: 'Where a gene is expressed in healthy animals, from Bgee.',
  input: z.strictObject({
    gene_id: z
      .string()
      .trim()
      .regex(/^[A-Za-z]*\d{4,}(\.\d+)?$/, 'must be an Ensembl id, which search_gene gives')
      .describe("That species' Ensembl id"),
    species: taxon,
    limit: limitSchema(12, 50),
  }),
  async answer({ gene_id, species, limit }, get) {
    const { data } = await get('bgee', {
      path: '/',
      query: {
        page: 'gene',
        action: 'expression',
        display_type: 'json',
        gene_id: gene_id.replace(/\.\d+$/, ''),
        species_id: species,
        cond_param: ['anat_entity', 'cell_type'],
        data_type: 'all',
      },
      read: json(z.object({ data: z.object({ calls: z.array(call) }) })),
      none: { says: /"code"\s*:\s*404/, value: { data: { calls: [] } } },
    });
    if (!data.calls.length)
      return {
        text: `Bgee answered: it has no calls for this id in taxon ${species}. That does not show that the gene is silent.`,
      };
    const top = data.calls
      .toSorted((a, b) => b.expressionScore.expressionScore - a.expressionScore.expressionScore)
      .slice(0, limit);
    return {
      text: joined(
        '\n',
        `${formatCount(top.length, data.calls.length)} sites, by score from 0 to 100:`,
        ...top.map(describe),
      ),
    };
  },
});
