import { z } from 'zod';
import { digestOf, filledSchema, LonghaulError } from '../../core/index.js';
import type { Team, WorkerResult } from '../../workers/index.js';
import type { Merge } from '../../workspace/index.js';
import { all, type Job, type Role, requireValid } from './parts.js';

export interface FanoutOptions<Output = unknown> extends Role<Output> {
  key: string;
  /** A job overrides the options that the tasks share. */
  tasks: readonly (string | Job<Output>)[];
}

export interface MergedResult<Output = unknown> extends WorkerResult<Output> {
  /** `unchecked` work did not pass its check, alone or merged. A `refused` patch touches what the team may not or cannot write. */
  merge: Merge | { outcome: 'unchecked' | 'refused'; files: string[]; message: string };
}

const schema = z.object({
  key: filledSchema,
  tasks: z.array(z.union([filledSchema, z.object({ task: filledSchema })])),
});

const jobsOf = <Output>({ key, tasks, ...role }: FanoutOptions<Output>) =>
  tasks.map((job, at) => ({ ...role, ...(typeof job === 'string' ? { task: job } : job), key: `${key}/${at}` }));

/** Runs the tasks side by side. The results are in their order, and one that fails stops no other. */
export async function fanout<Output = unknown>(
  team: Team,
  options: FanoutOptions<Output>,
): Promise<WorkerResult<Output>[]> {
  requireValid('fanout', options, schema);
  return all(jobsOf(options).map((job) => team.run(job)));
}

/**
 * The patches that pass `check` alone but not after the earlier ones, by key, with what it printed. A check that fails
 * on one patch alone needs something that was only in its worker's copy, and so says nothing about the merge.
 */
async function clashesAmong(team: Team, results: WorkerResult[], check: string): Promise<Record<string, string>> {
  if (!(await team.failureTogether(results, check))) return {};
  const [clashes, accepted] = [{} as Record<string, string>, [] as WorkerResult[]];
  for (const result of results) {
    const failure = accepted.length ? await team.failureTogether([...accepted, result], check) : undefined;
    if (failure && !(await team.failureTogether([result], check))) clashes[result.key] = failure;
    else accepted.push(result);
  }
  return clashes;
}

async function mergeOf(team: Team, result: WorkerResult, clash: string | undefined): Promise<MergedResult['merge']> {
  const { key, outcome, checked, error, patch = '' } = result;
  if (outcome !== 'succeeded' || !checked)
    return { outcome: 'unchecked', files: [], message: error?.message ?? `The worker was ${outcome}.` };
  try {
    return await team.once(`${key}/merge`, async (): Promise<MergedResult['merge']> => {
      team.signal.throwIfAborted();
      if (!clash) return team.apply(patch);
      const message = `It passed its check alone, but not with the patches before it.\n${clash}`;
      return { outcome: 'unchecked', files: [], message };
    });
  } catch (problem) {
    if (team.signal.aborted || !(problem instanceof LonghaulError)) throw problem;
    return { outcome: 'refused', files: [], message: problem.message };
  }
}

/** Runs each task in a worktree of its own, then merges the patches that passed their check, in the tasks' order. */
export async function worktreeFanout<Output = unknown>(
  team: Team,
  options: Omit<FanoutOptions<Output>, 'workspace'>,
): Promise<MergedResult<Output>[]> {
  requireValid('worktreeFanout', options, schema);
  const jobs = jobsOf(options);
  const unchecked = jobs.find(({ check }) => !check);
  if (unchecked)
    throw new LonghaulError('invalid_request', `Only checked work is merged, so give ${unchecked.key} a check.`);

  const results = await all(jobs.map((job) => team.run({ ...job, workspace: 'isolated' })));
  const { key, check } = options;
  const toMerge = results.filter(({ outcome, checked, patch }) => outcome === 'succeeded' && checked && patch);
  const trial = `${key}/trial/${digestOf(
    toMerge.map((result) => result.key),
    16,
  )}`;
  const clashes =
    typeof check === 'string' && toMerge.length > 1
      ? await team.once(trial, () => clashesAmong(team, toMerge, check))
      : {};

  const merged: MergedResult<Output>[] = [];
  for (const result of results) merged.push({ ...result, merge: await mergeOf(team, result, clashes[result.key]) });
  return merged;
}
