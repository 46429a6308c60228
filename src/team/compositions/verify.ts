import { nonBlankSchema } from '../../core/index.js';
import type { Team, WorkerResult } from '../../workers/index.js';
import { objections, taskCriteria } from './handover.prompt.js';
import { type Jury, jurySchema, type PanelResult, panel } from './panel.js';
import { capSchema, type Job, requireValid } from './parts.js';

export interface VerifyOptions<Output = unknown> extends Job<Output>, Partial<Jury> {
  key: string;
  /** What the judges look for, besides that the task is done. */
  criteria?: string;
  /** How many times the worker may answer. The default is 2. */
  maxTurns?: number;
}

/** The verdict on the `last` answer. `results` has every worker and judge. */
export interface VerifyResult<Output = unknown> extends PanelResult {
  last: WorkerResult<Output>;
}

const schema = jurySchema.safeExtend({
  key: nonBlankSchema,
  task: nonBlankSchema,
  criteria: nonBlankSchema.optional(),
  maxTurns: capSchema,
});

/** Has a worker do the task and judges review it, and sends their objections back. A failed check ends it unjudged. */
export async function verify<Output = unknown>(
  team: Team,
  options: VerifyOptions<Output>,
): Promise<VerifyResult<Output>> {
  const { key, task, criteria, judges = 1, quorum, maxTurns = 2, ...role } = options;
  requireValid('verify', { ...options, judges, maxTurns }, schema);
  const jury = { judges, quorum, criteria: taskCriteria(task, criteria) };
  const results: WorkerResult[] = [];
  let next: { task: string; continues?: string } = { task };
  for (let turn = 0; ; turn++) {
    const last = await team.run({ ...role, ...next, key: `${key}/${turn}` });
    const review = await panel(team, { ...jury, key: `${key}/${turn}/review`, work: last });
    results.push(last, ...review.results);
    if (review.verdict !== 'rejected' || last.outcome !== 'succeeded' || turn + 1 >= maxTurns)
      return { ...review, last, results };
    const feedback = objections(review.votes.filter(({ accept }) => !accept).map(({ reason }) => reason));
    next = { task: feedback, continues: last.conversation };
  }
}
