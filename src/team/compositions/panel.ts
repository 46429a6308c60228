import { z } from 'zod';
import { nonBlankSchema } from '../../core/index.js';
import type { Team, WorkerResult } from '../../workers/index.js';
import { judgeTask } from './handover.prompt.js';
import { all, capSchema, failedItsCheck, type Role, requireValid } from './parts.js';

// The reason comes first, so that the model has given it before it decides.
const voteSchema = z.object({ reason: z.string(), score: z.number().min(0).max(1), accept: z.boolean() });

export interface Vote {
  /** The judge's index in `judges`. */
  judge: number;
  accept: boolean;
  /** The score runs from 0 to 1. */
  score: number;
  reason: string;
}

export interface Jury {
  /** The number of judges, or the profile, model and budget of each. */
  judges: number | readonly Pick<Role, 'profile' | 'model' | 'budget'>[];
  /** How many judges must accept. The default is more than half. */
  quorum?: number;
}

export interface PanelOptions extends Jury {
  key: string;
  criteria: string;
  /** A worker's result is judged only if it succeeded. */
  work: string | WorkerResult;
}

export interface PanelResult {
  /** The verdict is `undecided` when the missing votes could change it. */
  verdict: 'accepted' | 'rejected' | 'undecided';
  /** The mean of the votes' scores, if there are any votes. */
  score: number | undefined;
  votes: Vote[];
  results: WorkerResult[];
}

const MAX_JUDGES = 1000;

const judgeCount = (judges: number | readonly unknown[]) => (typeof judges === 'number' ? judges : judges.length);

export const jurySchema = z
  .object({
    judges: z.union([capSchema.max(MAX_JUDGES), z.array(z.object({})).min(1)], 'must be a count or a list of judges'),
    quorum: capSchema.optional(),
  })
  .refine(({ judges, quorum = 1 }) => quorum <= judgeCount(judges), 'the quorum is more than the number of judges');

const schema = jurySchema.safeExtend({
  key: nonBlankSchema,
  criteria: nonBlankSchema,
  work: z.union([z.string(), z.object({ outcome: z.string() })], "must be text or a worker's result"),
});

function tally(votes: Vote[], { judges, quorum = Math.floor(judgeCount(judges) / 2) + 1 }: Jury) {
  const accepts = votes.filter(({ accept }) => accept).length;
  const missing = judgeCount(judges) - votes.length;
  const verdict = accepts >= quorum ? 'accepted' : accepts + missing < quorum ? 'rejected' : 'undecided';
  const score = votes.length ? votes.reduce((sum, vote) => sum + vote.score, 0) / votes.length : undefined;
  return { verdict, score, votes } as const;
}

/** Has judges vote on one piece of work. None sees another, and one that fails casts no vote. */
export async function panel(team: Team, options: PanelOptions): Promise<PanelResult> {
  requireValid('panel', options, schema);
  const { key, criteria, work, judges } = options;
  if (typeof work !== 'string' && work.outcome !== 'succeeded')
    return { verdict: failedItsCheck(work) ? 'rejected' : 'undecided', score: undefined, votes: [], results: [] };

  const task = judgeTask(criteria, work);
  const collectVotes = async (indexes: number[]): Promise<PanelResult> => {
    const judged = await all(
      indexes.map(async (judge) => {
        const role = typeof judges === 'number' ? {} : judges[judge];
        return { judge, result: await team.run({ ...role, key: `${key}/${judge}`, task, output: voteSchema }) };
      }),
    );
    const votes = judged.flatMap(({ judge, result: { output } }) => (output ? [{ judge, ...output }] : []));
    return { ...tally(votes, options), results: judged.map(({ result }) => result) };
  };

  // Once there is a verdict, the judges who voted are journalled. A rerun asks only them, so a judge that failed the
  // first time cannot change a result that later work was built on.
  let now: PanelResult | undefined;
  const undecided = new Error('There is no verdict to journal.');
  const voters = await team
    .once(`${key}/voters`, async () => {
      now = await collectVotes([...Array(judgeCount(judges)).keys()]);
      if (now.verdict === 'undecided') throw undecided;
      return now.votes.map(({ judge }) => judge);
    })
    .catch((error: unknown) => {
      if (error !== undecided) throw error;
      return [];
    });
  return now ?? collectVotes(voters.filter((judge) => judge < judgeCount(judges)));
}
