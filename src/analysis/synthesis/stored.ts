// DIR/synthesis.json holds an accepted synthesis, with what the runtime itself found in the files and the look-ups.
import { z } from 'zod';
import { articleSchema } from '../literature/index.js';
import { readStored } from '../stored.js';
import { evidenceSchema, findingSchema, submissionSchema } from './schema.js';

export const SYNTHESIS_FILE = 'synthesis.json';

const pinnedSchema = evidenceSchema.extend({
  /** The file's SHA-256, in hex. */
  hash: z.string(),
  /** The step that wrote the file. */
  stepId: z.string(),
  /** The text of the cell, before any rounding. */
  cell: z.string(),
});

export const synthesisSchema = submissionSchema.extend({
  format: z.literal(1),
  findings: z.array(findingSchema.extend({ evidence: z.array(pinnedSchema) })),
  /** Every paper that is cited, as PubMed described it. */
  articles: z.array(articleSchema),
  /** The look-ups on which the findings' novelty was judged. */
  literature: z.object({ offline: z.boolean(), searches: z.number(), outages: z.number() }),
});

export type Evidence = z.infer<typeof pinnedSchema>;
export type Synthesis = z.infer<typeof synthesisSchema>;

export const readSynthesis = (dir: string): Promise<Synthesis | undefined> =>
  readStored(dir, SYNTHESIS_FILE, synthesisSchema);
