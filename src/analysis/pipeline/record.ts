// DIR/analysis.json: the question, the plan, and how far each step has got. Later releases must open what this writes.
import { z } from 'zod';
import { digestOf } from '../../core/index.js';
import { FORMAT, readStored, store } from '../stored.js';
import { planFields, stepId } from './plan.js';

export const RECORD_FILE = 'analysis.json';

const problem = z.object({ code: z.string(), message: z.string() });

const cost = z.object({
  /** Null when a request had no price or no full count. `knownCostUsd` is then the least that it cost. */
  costUsd: z.number().nullable(),
  knownCostUsd: z.number(),
  rounds: z.int(),
  usage: z.object({
    inputTokens: z.number(),
    cacheReadTokens: z.number(),
    cacheWriteTokens: z.number(),
    outputTokens: z.number(),
  }),
});

const stepRecord = z.object({
  id: stepId,
  /** `skipped`: a step that it depends on failed. `stopped`: at a limit, an outage or an interrupt, and can go on. */
  state: z.enum(['pending', 'running', 'succeeded', 'failed', 'skipped', 'stopped']),
  /** The step's closing message, in Markdown. */
  summary: z.string().optional(),
  error: problem.optional(),
  cost: cost.optional(),
  /** The worker that fills the step's folder. Its result holds while `basis` does, and it can go on while `setting` does. */
  attempt: z.object({ key: z.string(), basis: z.string(), setting: z.string() }).optional(),
});

const recordSchema = z.object({
  format: z.literal(FORMAT),
  /** Names the analysis in the journal. */
  id: z.string().min(1),
  question: z.string(),
  /** What the user has since added: revisions of the plan, and answers to the planner. */
  notes: z.array(z.object({ asked: z.string().optional(), text: z.string() })),
  /** `blocked` also covers a plan that awaits approval and a planner that awaits an answer: see `error.code`. */
  outcome: z.enum(['running', 'succeeded', 'failed', 'blocked', 'exhausted', 'interrupted']),
  error: problem.optional(),
  /** The approved plan. */
  plan: planFields.optional(),
  /** In the plan's order. */
  steps: z.array(stepRecord),
  /** What the steps ran in, in words, such as `venv analysis (Python 3.12.1)`. */
  environment: z.string().optional(),
  /** False once any step has run unconfined. */
  sandboxed: z.boolean(),
  /** Whether look-ups were turned off. */
  offline: z.boolean(),
  model: z.string().optional(),
  /** Of every agent of this analysis, over all its runs. */
  cost,
  /** Its parts, by the run that holds their transcripts. A folder that is moved or copied goes on in a new run. */
  runs: z.array(z.object({ conversation: z.string(), cost })),
  /** For each phase that is done, a hash of what it was done from. */
  done: z.object({ profile: z.string(), plan: z.string(), synthesis: z.string() }).partial(),
  /** Counts the workers that were started afresh, so that no key is used twice. */
  attempts: z.int(),
  /** ISO 8601. */
  createdAt: z.string(),
  updatedAt: z.string(),
});

export type Cost = z.infer<typeof cost>;
export type Note = AnalysisRecord['notes'][number];
export type StepRecord = z.infer<typeof stepRecord>;
export type AnalysisRecord = z.infer<typeof recordSchema>;

/** Undefined if the folder holds no analysis. */
export const readRecord = (dir: string): Promise<AnalysisRecord | undefined> =>
  readStored(dir, RECORD_FILE, recordSchema);

export const writeRecord = (dir: string, record: AnalysisRecord): Promise<void> => store(dir, RECORD_FILE, record);

/** What the record keeps of all that a piece of work rests on. */
export const digest = (...parts: unknown[]): string => digestOf(parts, 16);

export function totalOf(costs: readonly Cost[]): Cost {
  const sum = (part: (each: Cost) => number) => costs.reduce((total, each) => total + part(each), 0);
  const knownCostUsd = sum((each) => each.knownCostUsd);
  return {
    costUsd: costs.some(({ costUsd }) => costUsd === null) ? null : knownCostUsd,
    knownCostUsd,
    rounds: sum(({ rounds }) => rounds),
    usage: {
      inputTokens: sum(({ usage }) => usage.inputTokens),
      cacheReadTokens: sum(({ usage }) => usage.cacheReadTokens),
      cacheWriteTokens: sum(({ usage }) => usage.cacheWriteTokens),
      outputTokens: sum(({ usage }) => usage.outputTokens),
    },
  };
}

/** What was spent under other journals or in other places, which this run's own ledger knows nothing of. */
export const usdSpentBefore = ({ runs }: AnalysisRecord, run: string | undefined): number =>
  totalOf(runs.flatMap(({ conversation, cost }) => (conversation === run ? [] : cost))).knownCostUsd;

export const newRecord = (id: string, question: string, now: string): AnalysisRecord => ({
  format: FORMAT,
  id,
  question,
  notes: [],
  outcome: 'running',
  steps: [],
  sandboxed: true,
  offline: false,
  cost: totalOf([]),
  runs: [],
  done: {},
  attempts: 0,
  createdAt: now,
  updatedAt: now,
});
