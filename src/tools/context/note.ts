import { z } from 'zod';
import { LonghaulError } from '../../core/index.js';
import { builtIn, type ToolOutput } from '../tool.js';

const MAX_NOTE_CHARS = 1000;
/**
 * Each decision is its own section, named with this prefix, so that a new decision does not resend the earlier ones.
 */
export const DECISION = 'decision ';

export const note = builtIn({
  name: 'note',
  description:
    'Record what must outlast this context, in a sentence or two. On a long job: the goal, your progress (replaces the last) and each decision. ' +
    'For future conversations: a lasting fact about the project, or a preference that the user stated.',
  effect: 'write',
  reach: () => 'agent',
  input: z.strictObject({
    kind: z.enum(['goal', 'progress', 'decision', 'project_memory', 'user_memory']),
    text: z.string(),
  }),
  async run({ kind, text: raw }, { id, memory }): Promise<ToolOutput> {
    const text = raw.trim();
    if (!text || text.length > MAX_NOTE_CHARS)
      throw new LonghaulError('invalid_arguments', `text must have 1 to ${MAX_NOTE_CHARS} characters.`);
    const done = { text: 'Noted.', did: `noted ${kind}` };
    switch (kind) {
      case 'goal':
        return { ...done, sections: { goal: `Goal: ${text}`, progress: '' } };
      case 'progress':
        return { ...done, sections: { progress: `Progress: ${text}` } };
      case 'decision':
        return { ...done, sections: { [DECISION + id]: `Decided: ${text}` } };
      case 'project_memory':
      case 'user_memory':
        if (!memory) throw new LonghaulError('no_memory', 'This run keeps no memory. Record it as a decision.');
        await memory.add(kind === 'user_memory' ? 'user' : 'project', text);
        return done;
    }
  },
});
