// What the compositions share. A rerun must give every key the task that it had before, so no task is ever built
// from a result that is still resumable, and whatever else could differ the second time goes through `team.once`.
import { z } from 'zod';
import type { Verdict } from '../../agent/index.js';
import { isRecord, parseOrThrow } from '../../core/index.js';
import type { Assignment, Team, WorkerResult } from '../../workers/index.js';

/** The settings of a worker, without its task. */
export type Role<Output = unknown> = Omit<Assignment<Output>, 'key' | 'task' | 'continues'>;

export type Job<Output = unknown> = Role<Output> & { task: string };

export interface Sequence<Last = WorkerResult, Each = Last> {
  /**
   * An `unfinished` sequence resumes when it is run again. For `unfinished` and `failed`, a result's `error` says why.
   */
  ended: 'done' | 'max-turns' | 'unfinished' | 'failed';
  last: Last;
  results: Each[];
}

export type Named<Output = unknown> = WorkerResult<Output> & { role: string };

/** Decides whether to stop. It is called only for work that succeeded. */
export type Until<Result> = (last: Result, results: readonly Result[]) => Verdict | Promise<Verdict>;

export const capSchema = z.int().positive();
export const nameSchema = z.string().regex(/^[\p{L}\p{N}_ .-]{1,60}$/u, 'must be up to 60 letters, digits or _ . -');

/** Checks a composition's own options before anything is spent. The team checks the rest, as each worker starts. */
export function requireValid(name: string, options: unknown, schema: z.ZodType): void {
  parseOrThrow(schema, options, 'invalid_request', `The call of ${name}`);
}

export const endedBy = ({ outcome, resumable }: WorkerResult): 'done' | 'unfinished' | 'failed' =>
  outcome === 'succeeded' ? 'done' : resumable ? 'unfinished' : 'failed';

/** Whether the check rejected the work, as opposed to the work failing before any verdict. */
export const failedItsCheck = ({ error }: WorkerResult): boolean => error?.code === 'not_accepted';

/** Works like `Promise.all`, but waits for every promise before it rejects, so that no worker is left running. */
export async function all<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** Calls `until` and journals its verdict, since `until` may look at files that later turns change. */
export function askUntil<Result extends WorkerResult>(
  team: Team,
  until: Until<Result>,
  last: Result,
  results: readonly Result[],
): Promise<{ passed: boolean; feedback: string }> {
  return team.once(`${last.key}/until`, async () => {
    const verdict = await until(last, results);
    const { passed, feedback = '' } = isRecord(verdict) ? verdict : { passed: verdict };
    return { passed: passed === true, feedback };
  });
}
