import { z } from 'zod';
import type { Team, WorkerResult } from '../../agent/index.js';
import { filledSchema, LonghaulError } from '../../core/index.js';
import type { Merge } from '../../workspace/index.js';
import { all, type Job, type Role, requireValid } from './parts.js';

export interface FanoutOptions<Output = unknown> extends Role<Output> {
  key: string;
  /** A job overrides the options that the tasks share. */
  tasks: readonly (string | Job<Output>)[];
}

export interface MergedResult<Output = unknown> extends WorkerResult<Output> {
  /** `unchecked` work did not pass its check. A `refused` patch touches what the team may not or cannot write. */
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

async function mergeOf(team: Team, result: WorkerResult): Promise<MergedResult['merge']> {
  const { key, outcome, checked, error, patch = '' } = result;
  if (outcome !== 'succeeded' || !checked)
    return { outcome: 'unchecked', files: [], message: error?.message ?? `The worker was ${outcome}.` };
  try {
    return await team.once(`${key}/merge`, () => {
      team.signal.throwIfAborted();
      return team.apply(patch);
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

  const merged: MergedResult<Output>[] = [];
  for (const result of await all(jobs.map((job) => team.run({ ...job, workspace: 'isolated' }))))
    merged.push({ ...result, merge: await mergeOf(team, result) });
  return merged;
}
