// What `analyze` and `ask` take and give. These types are public.
import { z } from 'zod';
import type { Approve, RunResult } from '../../agent/index.js';
import type { RunEvent } from '../../conversation/index.js';
import { filledSchema, parseOrThrow } from '../../core/index.js';
import type { Budget } from '../../journal/index.js';
import type { SdkEmbeddingModel } from '../../model/index.js';
import type { RuntimeOptions } from '../../runtime/index.js';
import type { Plan } from './plan.js';

export interface AskRequest {
  /** A file, or a folder of them. */
  data: string;
  question: string;
  model?: string;
  /** The folder of a conda, venv or renv environment. The active one unless given. */
  environment?: string;
  /** `false` runs commands unconfined. */
  sandbox?: boolean;
  budget?: Pick<Budget, 'maxCostUsd' | 'maxTokens' | 'maxRounds'>;
}

/** Leave out `data` and `question` to go on with the analysis in `out`, on its own copy of the data. */
export interface AnalysisRequest extends Partial<Omit<AskRequest, 'budget'>> {
  out: string;
  /** A plan, or the path of one in JSON or YAML. It takes the planner's place, and still needs approval. */
  plan?: Plan | string;
  /** Has the planner change the plan, or answers its question. */
  revision?: string;
  /** Paths inside `data` that are not data. */
  exclude?: string[];
  /** A folder of reference collections. `LONGHAUL_REFS` unless given. */
  refs?: string;
  /** Turns the look-ups of literature and databases off. */
  offline?: boolean;
  /** For the whole analysis, over all its runs. `maxConcurrency` counts steps. */
  budget?: Pick<Budget, 'maxCostUsd' | 'maxTokens' | 'maxRounds' | 'maxConcurrency'>;
}

/** Spelled out, so that the stored record can change and the public types stay. */
interface StepStatus {
  id: string;
  state: 'pending' | 'running' | 'succeeded' | 'failed' | 'skipped' | 'stopped';
  summary?: string;
  error?: { code: string; message: string };
}

/** More types may be added. */
export type AnalysisEvent =
  | RunEvent
  | { type: 'notice'; message: string }
  | { type: 'analysis_started'; conversation: string; dir: string }
  /** `kept` marks the result of an earlier run, which still holds. */
  | { type: 'step_changed'; step: string; state: StepStatus['state']; kept: boolean; error?: StepStatus['error'] };

export interface AskOptions {
  /** For the runtime that the work gets. It is closed at the end, with its journal. */
  runtime?: RuntimeOptions;
  signal?: AbortSignal;
  /** Is asked about the plan, and gets the planner's questions. Without it, no plan is approved. */
  approve?: Approve;
  onEvent?: (event: AnalysisEvent) => void;
}

export interface AnalysisOptions extends AskOptions {
  /** Makes `workspace_search` hybrid, unless the analysis is offline. `LONGHAUL_EMBEDDING_MODEL` unless given. */
  embeddingModel?: string | SdkEmbeddingModel;
  /** Base URLs of the look-up services. */
  urls?: Partial<Record<'ncbi' | 'mygene' | 'reactome' | 'quickgo' | 'string' | 'bgee' | 'impc', string>>;
}

/** `text` holds the conclusions, and the figures cover every agent of every run. */
export interface AnalysisResult extends Omit<RunResult, 'output'> {
  dir: string;
  /** The path of report.html, once a plan has been approved. */
  report?: string;
  steps: StepStatus[];
}

const MAX_QUESTION_CHARS = 20_000;

const text = filledSchema.max(MAX_QUESTION_CHARS);
const count = z.int().positive().optional();
const limits = z.strictObject({ maxCostUsd: z.number().nonnegative().optional(), maxTokens: count, maxRounds: count });

const askSchema = z.strictObject({
  data: text,
  question: text,
  model: text.optional(),
  environment: text.optional(),
  sandbox: z.boolean().optional(),
  budget: limits.optional(),
});

const analysisSchema = askSchema
  .partial()
  .extend({
    out: text,
    plan: z.custom<Plan | string>().optional(),
    revision: text.optional(),
    exclude: z.array(text).optional(),
    refs: text.optional(),
    offline: z.boolean().optional(),
    budget: limits.extend({ maxConcurrency: count }).optional(),
  })
  .refine(({ plan, revision }) => !(plan && revision), 'give a plan or a revision, not both');

export const parseAsk = (request: AskRequest): AskRequest =>
  parseOrThrow(askSchema, request, 'invalid_request', 'The request');

export const parseAnalysis = (request: AnalysisRequest): AnalysisRequest =>
  parseOrThrow(analysisSchema, request, 'invalid_request', 'The request');
