import { z } from 'zod';
import { functionSchema, nonBlankSchema } from '../../core/index.js';
import type { Team, WorkerResult } from '../../workers/index.js';
import { stageTask } from './handover.prompt.js';
import { endedBy, type Job, type Role, requireValid, type Sequence } from './parts.js';

/**
 * A stage that is a task or a job is shown the previous stage's answer. A stage that is a function is given the
 * previous result, and writes the whole task itself.
 */
type Stage<Output = unknown> = string | Job<Output> | ((previous: WorkerResult) => string | Job<Output>);

export interface PipelineOptions<Output = unknown> extends Omit<Role, 'output'> {
  key: string;
  stages: readonly [string | Job<Output>] | readonly [string | Job, ...Stage[], Stage<Output>] | readonly Stage[];
}

const jobSchema = z.union([nonBlankSchema, z.object({ task: nonBlankSchema })], 'must be a task or a job');
const schema = z.object({ key: nonBlankSchema, stages: z.tuple([jobSchema], z.union([jobSchema, functionSchema])) });

const asJob = (job: string | Job): Job => (typeof job === 'string' ? { task: job } : job);

function jobAfter(previous: WorkerResult, stage: Stage): Job {
  if (typeof stage === 'function') return asJob(stage(previous));
  const job = asJob(stage);
  return { ...job, task: stageTask(job.task, previous) };
}

/** Runs the stages in order, and stops at the first that does not succeed. */
export async function pipeline<Output = unknown>(
  team: Team,
  options: PipelineOptions<Output>,
): Promise<Sequence<WorkerResult<Output>, WorkerResult>> {
  requireValid('pipeline', options, schema);
  const { key, stages, ...role } = options;
  const [first, ...rest] = stages;
  let last = await team.run({ ...role, ...asJob(first as string | Job), key: `${key}/0` });
  const results = [last];
  for (const stage of rest) {
    if (last.outcome !== 'succeeded') break;
    last = await team.run({ ...role, ...jobAfter(last, stage), key: `${key}/${results.length}` });
    results.push(last);
  }
  // An earlier stage is last only if it failed, and then it has no output.
  return { ended: endedBy(last), last: last as WorkerResult<Output>, results };
}
