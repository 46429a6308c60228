// The tools that end an agent's work.
import { z } from 'zod';
import { cancelled, parseAnswerOutput } from '../../agent/index.js';
import { LonghaulError } from '../../core/index.js';
import { builtIn, type ToolOutput } from '../../tools/index.js';
import { message, turnOf } from './shared.js';

const submitResult = builtIn({
  name: 'submit_result',
  description:
    'Hand in your result. Live workers are cancelled, and then the check decides. If it fails, you are told why and go on.',
  effect: 'write',
  resumable: true,
  modelOnly: true,
  input: z.strictObject({
    result: z
      .unknown()
      .refine((value) => value !== undefined && value !== '', 'must be given')
      .describe('Text, or JSON if a schema was given'),
    dry_run: z.boolean().optional().describe('Only test it against the schema'),
  }),
  async run({ result, dry_run }, context): Promise<ToolOutput> {
    const answer = typeof result === 'string' ? result : JSON.stringify(result);
    const { problems } = await parseAnswerOutput(turnOf(context), answer);
    if (problems) throw new LonghaulError('invalid_result', `Nothing was handed in.\n${problems}`);
    if (dry_run) return { text: 'It fits. Nothing was handed in.' };
    return { text: 'Handed in.', events: [{ type: 'concluded', answer }], did: 'handed in a result' };
  },
});

const stop = builtIn({
  name: 'stop',
  description: 'Give up: cancel every worker and end without success.',
  effect: 'write',
  resumable: true,
  modelOnly: true,
  input: z.strictObject({ reason: message }),
  async run({ reason }) {
    const ending = { ...cancelled(reason), error: { code: 'stopped', message: reason }, resumable: false };
    return { text: 'Stopped.', events: [{ type: 'concluded', ending }] };
  },
});

export const CONCLUDING_TOOLS = [submitResult, stop];
