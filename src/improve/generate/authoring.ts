// An author's drafts, and the objections to them, until one stands.

import type { RunResult } from '../../agent/index.js';
import { digestOf, LonghaulError } from '../../core/index.js';
import type { Budget } from '../../journal/index.js';
import type { Scope } from '../../runtime/index.js';
import type { Team } from '../../workers/index.js';
import { isServiceFailure } from '../eval/index.js';
import { type Draft, draftSchema, guessSchema, taskOf } from './draft.js';
import { authorTask, guessTask, objectionTask } from './generate.prompt.js';
import { caseOf, faultOf, type Site, tryOut } from './trials.js';

export type GenerateEvent =
  | { type: 'fetched'; files: number }
  | { type: 'drafted'; draft: number }
  | { type: 'objected'; draft: number; objection: string };

export interface Sitting extends Site {
  team: Team;
  /** Has no tools, skills or prompt of the user's. */
  bare: Scope;
  about: string | undefined;
  drafts: number;
  baselineModel: string;
  shared: Budget['shared'];
  /** Gains the cost of each run, by its key. */
  costs: Map<string, number | null>;
  onEvent: (event: GenerateEvent) => void;
}

export const GUESSES = 3;
const AUTHOR_ROUNDS = 60;
/** Enough to mend an answer that is cut off or is not JSON. */
const GUESS_ROUNDS = 6;

/** An outage, an interrupt or the cap says nothing of a case, so it ends the sitting, to be resumed. */
function counted<Result extends RunResult>(key: string, result: Result, { costs }: Sitting): Result {
  costs.set(key, result.costUsd);
  const { outcome, error } = result;
  if (error?.code === 'max_cost' || error?.code === 'budget_exhausted')
    throw new LonghaulError('max_cost', 'The cap on cost is reached.');
  if (outcome === 'interrupted' || isServiceFailure(result))
    throw new LonghaulError(error?.code ?? outcome, error?.message ?? outcome);
  return result;
}

/** Only an answer that was graded counts as a failure. */
async function guessedRight(draft: Draft, sitting: Sitting): Promise<string | null> {
  const { team, bare, target, baselineModel: model, shared, signal } = sitting;
  const one = await caseOf(draft, sitting);
  const task = guessTask(taskOf(draft, target), draft.files);
  const budget = { maxRounds: GUESS_ROUNDS, shared };
  for (let guess = 1; guess <= GUESSES; guess++) {
    // A draft that changes only its grader is put to the same answers, which are paid for.
    const key = `guess ${team.conversation} ${digestOf(task)} ${guess}`;
    const run = await bare.run({ key, task, model, budget, output: guessSchema(target) }, { signal });
    const { output, error } = counted(key, run, sitting);
    if (!output) return `A model without tools gave no answer to grade, which is not a failure: ${error?.message}`;
    if ((await tryOut(one, output.files, sitting)).passed)
      return 'A model without tools passed the grader. The task gives the answer away, or it is common knowledge.';
  }
  return null;
}

/** The first draft that is certified, if any is. */
export async function certifiedDraft(sitting: Sitting): Promise<Draft | undefined> {
  const { team, target, about, drafts, onEvent } = sitting;
  const terms = { output: draftSchema(target), workspace: 'shared', budget: { maxRounds: AUTHOR_ROUNDS } } as const;
  let next: { task: string; continues?: string } = { task: authorTask(target, about) };
  for (let number = 1; number <= drafts; number++) {
    const key = `draft-${number}`;
    const { output: draft, conversation, error } = counted(key, await team.run({ key, ...next, ...terms }), sitting);
    if (draft) onEvent({ type: 'drafted', draft: number });
    // The grader runs afresh on a resume, since the target has been fetched afresh.
    const found = draft
      ? ((await faultOf(draft, sitting)) ?? (await guessedRight(draft, sitting)))
      : `No case was handed in: ${error?.message}`;
    if (found === null) return draft;
    // Its words hold times and paths, and the next draft's key is bound to them.
    const objection = await team.once(`objection-${number}`, () => found);
    onEvent({ type: 'objected', draft: number, objection });
    next = { task: objectionTask(objection), continues: conversation };
  }
  return undefined;
}
