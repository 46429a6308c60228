import { z } from 'zod';
import { functionSchema, nonBlankSchema } from '../../core/index.js';
import type { Team, WorkerResult } from '../../workers/index.js';
import { nextAttempt } from './handover.prompt.js';
import {
  askUntil,
  capSchema,
  endedBy,
  failedItsCheck,
  type Job,
  requireValid,
  type Sequence,
  type Until,
} from './parts.js';

export interface LoopOptions<Output = unknown> extends Job<Output> {
  key: string;
  /** Decides whether the loop is done. Its `feedback` goes to the next worker. */
  until: Until<WorkerResult<Output>>;
  maxTurns: number;
}

const schema = z.object({ key: nonBlankSchema, task: nonBlankSchema, until: functionSchema, maxTurns: capSchema });

/** Gives the task to one fresh worker after another, each shown the last answer, until `until` passes. */
export async function loopUntil<Output = unknown>(
  team: Team,
  options: LoopOptions<Output>,
): Promise<Sequence<WorkerResult<Output>>> {
  requireValid('loopUntil', options, schema);
  const { key, until, maxTurns, ...job } = options;
  const results: WorkerResult<Output>[] = [];
  let { task } = job;
  for (;;) {
    const last = await team.run({ ...job, task, key: `${key}/${results.length}` });
    results.push(last);
    const succeeded = last.outcome === 'succeeded';
    if (!succeeded && !failedItsCheck(last)) return { ended: endedBy(last), last, results };
    const { passed, feedback } = succeeded
      ? await askUntil(team, until, last, results)
      : { passed: false, feedback: '' };
    if (passed || results.length >= maxTurns) return { ended: passed ? 'done' : 'max-turns', last, results };
    task = nextAttempt(job.task, last, feedback);
  }
}
