import { z } from 'zod';
import { functionSchema, nonBlankSchema } from '../../core/index.js';
import type { Team } from '../../workers/index.js';
import { actorIntroduction, paragraphs, quoteAnswer, YOUR_TURN } from './handover.prompt.js';
import {
  askUntil,
  capSchema,
  endedBy,
  type Named,
  nameSchema,
  type Role,
  requireValid,
  type Sequence,
  type Until,
} from './parts.js';

export interface ConversationOptions {
  key: string;
  /** The task that all the actors are given. */
  task: string;
  /** The actors speak in this order. An actor's own `task` is shown only to that actor. */
  actors: Record<string, Role & { task?: string }>;
  /** This is called after every turn. Its `feedback` goes to the next speaker. */
  until?: Until<Named>;
  /** The limit on the turns of all the actors together. */
  maxTurns: number;
}

const schema = z.strictObject({
  key: nonBlankSchema,
  task: nonBlankSchema,
  actors: z
    .record(nameSchema, z.object({ task: nonBlankSchema.optional() }))
    .refine((actors) => Object.keys(actors).length > 1, 'must name two actors or more'),
  until: functionSchema.optional(),
  maxTurns: capSchema,
});

/** Has actors take turns. Each keeps its own conversation, and is sent only what was said since it last spoke. */
export async function runConversation(team: Team, options: ConversationOptions): Promise<Sequence<Named>> {
  requireValid('runConversation', options, schema);
  const { key, actors, until, maxTurns } = options;
  const names = Object.keys(actors);
  const results: Named[] = [];
  let verdict = { passed: false, feedback: '' };
  for (;;) {
    for (const [role, actor] of Object.entries(actors)) {
      const continues = results.at(-names.length)?.conversation;
      const opening = continues ? [] : [options.task, actorIntroduction(role, names), actor.task];
      const said = results.slice(1 - names.length).map((result) => quoteAnswer(result, result.role));
      const task = paragraphs(...opening, ...said, verdict.feedback, YOUR_TURN);
      const last = { ...(await team.run({ ...actor, task, continues, key: `${key}/${results.length}` })), role };
      results.push(last);
      if (last.outcome !== 'succeeded') return { ended: endedBy(last), last, results };
      if (until) verdict = await askUntil(team, until, last, results);
      if (verdict.passed || results.length >= maxTurns)
        return { ended: verdict.passed ? 'done' : 'max-turns', last, results };
    }
  }
}
