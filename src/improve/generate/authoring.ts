// Has an agent, the author, write drafts of a case, and sends each objection back until a draft is certified.

import type { RunResult } from '../../agent/index.js';
import { hashJson, LonghaulError } from '../../core/index.js';
import type { Budget } from '../../journal/index.js';
import type { Scope } from '../../runtime/index.js';
import type { Team } from '../../workers/index.js';
import { isServiceFailure } from '../eval/index.js';
import { type Draft, draftSchema, guessSchema, taskOf } from './draft.js';
import { authorTask, guessTask, objectionTask } from './generate.prompt.js';
import { findFault, gradeSolution, loadDraftAsCase, type TrialContext } from './trials.js';

export type GenerateEvent =
  | { type: 'fetched'; files: number }
  | { type: 'drafted'; draft: number }
  | { type: 'objected'; draft: number; objection: string };

export interface AuthoringContext extends TrialContext {
  team: Team;
  /** This scope has none of the user's tools, skills or prompt. */
  bare: Scope;
  about: string | undefined;
  drafts: number;
  baselineModel: string;
  shared: Budget['shared'];
  /** The cost of each run is added here, under the run's key. */
  costs: Map<string, number | null>;
  onEvent: (event: GenerateEvent) => void;
}

export const GUESSES = 3;
const AUTHOR_ROUNDS = 60;
/** These rounds are enough to correct an answer that is cut off or is not JSON. */
const GUESS_ROUNDS = 6;

/** An outage, an interrupt or the cap says nothing about the draft, so it stops the work, which can be resumed. */
function recordCost<Result extends RunResult>(key: string, result: Result, { costs }: AuthoringContext): Result {
  costs.set(key, result.costUsd);
  const { outcome, error } = result;
  if (error?.code === 'max_cost' || error?.code === 'budget_exhausted')
    throw new LonghaulError('max_cost', 'The cap on cost is reached.');
  if (outcome === 'interrupted' || isServiceFailure(result))
    throw new LonghaulError(error?.code ?? outcome, error?.message ?? outcome);
  return result;
}

/** Returns an objection unless a model without tools fails every guess. Only a graded answer counts as a failure. */
async function objectIfGuessable(draft: Draft, context: AuthoringContext): Promise<string | null> {
  const { team, bare, target, baselineModel: model, shared, signal } = context;
  const testCase = await loadDraftAsCase(draft, context);
  const task = guessTask(taskOf(draft, target), draft.files);
  const budget = { maxRounds: GUESS_ROUNDS, shared };
  for (let guess = 1; guess <= GUESSES; guess++) {
    // The key depends only on the task, so a draft that changes only its grader reuses the guesses already paid for.
    const key = `guess ${team.conversation} ${hashJson(task)} ${guess}`;
    const run = await bare.run({ key, task, model, budget, output: guessSchema(target) }, { signal });
    const { output, error } = recordCost(key, run, context);
    if (!output) return `A model without tools gave no answer to grade, which is not a failure: ${error?.message}`;
    if ((await gradeSolution(testCase, output.files, context)).passed)
      return 'A model without tools passed the grader. The task gives the answer away, or it is common knowledge.';
  }
  return null;
}

/** Returns the first draft that is certified, or undefined if none is. */
export async function draftUntilCertified(context: AuthoringContext): Promise<Draft | undefined> {
  const { team, target, about, drafts, onEvent } = context;
  const common = { output: draftSchema(target), workspace: 'shared', budget: { maxRounds: AUTHOR_ROUNDS } } as const;
  let next: { task: string; continues?: string } = { task: authorTask(target, about) };
  for (let number = 1; number <= drafts; number++) {
    const key = `draft-${number}`;
    const {
      output: draft,
      conversation,
      error,
    } = recordCost(key, await team.run({ key, ...next, ...common }), context);
    if (draft) onEvent({ type: 'drafted', draft: number });
    // The grader runs afresh on a resume, since the target has been fetched afresh.
    const found = draft
      ? ((await findFault(draft, context)) ?? (await objectIfGuessable(draft, context)))
      : `No case was handed in: ${error?.message}`;
    if (found === null) return draft;
    // The objection holds times and paths, and the next draft's key is bound to its text, so a resume must reuse that
    // text.
    const objection = await team.once(`objection-${number}`, () => found);
    onEvent({ type: 'objected', draft: number, objection });
    next = { task: objectionTask(objection), continues: conversation };
  }
  return undefined;
}
