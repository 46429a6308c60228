// DIR/literature.json holds every look-up of an analysis. It is both the cache and the proof of what was returned.
import { z } from 'zod';
import { readStored } from '../stored.js';

export const LITERATURE_FILE = 'literature.json';

export const articleSchema = z.object({
  pmid: z.string(),
  title: z.string(),
  /** The first author, with "et al." if there are more. */
  authors: z.string(),
  journal: z.string(),
  year: z.string(),
  doi: z.string().optional(),
  pmcid: z.string().optional(),
  retracted: z.boolean().optional(),
});

const lookupSchema = z.object({
  tool: z.string(),
  input: z.record(z.string(), z.json()),
  at: z.string(),
  /** The text that the agent was given. */
  text: z.string(),
  articles: z.array(articleSchema).optional(),
  /** Only a search of PubMed has this field. */
  search: z.object({ query: z.string(), hits: z.number() }).optional(),
});

const recordSchema = z.object({
  format: z.literal(1),
  lookups: z.array(lookupSchema),
  /** The look-ups that got no answer. They are never served from the cache. */
  outages: z.array(lookupSchema.pick({ tool: true, input: true, at: true, text: true })),
});

export type Article = z.infer<typeof articleSchema>;
export type Lookup = z.infer<typeof lookupSchema>;
export type Answer = Pick<Lookup, 'text' | 'articles' | 'search'>;
export type LiteratureRecord = z.infer<typeof recordSchema>;

export const emptyRecord = (): LiteratureRecord => ({ format: 1, lookups: [], outages: [] });

/** Returns an empty record if nothing has been looked up. */
export const readLiterature = async (dir: string): Promise<LiteratureRecord> =>
  (await readStored(dir, LITERATURE_FILE, recordSchema)) ?? emptyRecord();

/** Returns every article that a look-up returned, by PMID. A later look-up adds to the fields from an earlier one. */
export function articlesByPmid({ lookups }: LiteratureRecord): Map<string, Article> {
  const known = new Map<string, Article>();
  for (const article of lookups.flatMap(({ articles = [] }) => articles)) {
    const filled = Object.fromEntries(Object.entries(article).filter(([, value]) => value));
    known.set(article.pmid, { ...article, ...known.get(article.pmid), ...filled });
  }
  return known;
}

export const pubmedSearches = ({ lookups }: LiteratureRecord): NonNullable<Lookup['search']>[] =>
  lookups.flatMap(({ search }) => search ?? []);
