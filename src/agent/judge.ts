// Decides what an answer is worth. Only a check accepts; without one, the result is marked unchecked.

import { bounded } from '../context/index.js';
import { codeOf, listProblems, messageOf, plural, scrub, untilAborted } from '../core/index.js';
import type { Ending, Json } from '../journal/index.js';
import { reportOn } from '../tools/index.js';
import type { Workspace } from '../workspace/index.js';
import { askFor } from './approval.js';
import { objectionToEnding } from './hooks.js';
import { CUT_OFF, checkFailed, outputRejected } from './notices.prompt.js';
import {
  charsFor,
  failedInService,
  failedInWork,
  INTERRUPTED,
  progressOf,
  stoppedFor,
  type Turn,
  type Verdict,
} from './turn.js';

const MAX_CUT_OFFS = 3;
const CHECK_TIMEOUT_SECS = 3600;
const MAX_FEEDBACK_CHARS = 8000;

/** The shell's codes for a program that is not executable, is missing, or was killed outright. */
const COULD_NOT_RUN = [126, 127, 137];

type Judgement = Verdict & { broken?: boolean };

const crashed = (why: string): Ending => ({
  ...failedInService('check_crashed', `The check could not give a verdict: ${why}`),
  failedIn: 'check',
});

/** Models wrap JSON in a code fence, or in a sentence, however they are asked. */
function jsonIn(text: string): { value: Json } | undefined {
  const fenced = /```(?:json)?\s*\n([\s\S]*?)```/.exec(text)?.[1];
  const bracketed = text.slice(text.search(/[{[]/), Math.max(text.lastIndexOf('}'), text.lastIndexOf(']')) + 1);
  for (const candidate of [text, fenced ?? '', bracketed]) {
    try {
      return { value: JSON.parse(candidate) as Json };
    } catch {
      // Try the next reading.
    }
  }
  return undefined;
}

/** The answer as it was given and as the turn's schema parses it, or all that is wrong with it. Empty with no schema. */
export async function outputIn(
  { outputSchema }: Turn,
  text: string,
): Promise<{ json?: Json; parsed?: unknown; problems?: string }> {
  if (!outputSchema) return {};
  const json = jsonIn(text);
  if (!json) return { problems: 'It is not JSON.' };
  const { success, data, error } = await outputSchema.safeParseAsync(json.value);
  return success
    ? { json: json.value, parsed: data }
    : { problems: bounded(listProblems(error), MAX_FEEDBACK_CHARS, undefined) };
}

/** In a sandbox of its own, so that nothing the agent left running can answer for it. */
async function runCommandCheck(turn: Turn, workspace: Workspace, line: string): Promise<Judgement> {
  const commands = workspace.commands.apart();
  try {
    const reach = await turn.confiner.reachFor(commands, line, undefined, askFor(turn, 'check'));
    const command = await commands.start('check', line, workspace.root, reach);
    void command.stopAfter(CHECK_TIMEOUT_SECS, turn.clock);
    await untilAborted(command.ended, turn.signal);
    if (command.exit && 'failure' in command.exit) throw new Error(`It ${command.exit.failure}.`);
    const { text, isError } = reportOn('check', command, line);
    const broken = !command.stoppedBecause && COULD_NOT_RUN.includes(command.exit?.code ?? 0);
    return { passed: !isError, feedback: `$ ${line}\n${text}`, broken };
  } finally {
    await commands.close();
  }
}

async function runCheck(turn: Turn, output: unknown): Promise<Judgement> {
  const { check, text } = progressOf(turn);
  const { workspace, checkFunction, signal } = turn;
  await turn.beforeWrite();
  if (typeof check === 'string' && workspace) return runCommandCheck(turn, workspace, check);
  const verdict = Promise.resolve(checkFunction?.({ text, output, root: workspace?.root, signal }) ?? false);
  return (await untilAborted(verdict, signal)) && verdict;
}

export async function judgeAnswer(turn: Turn): Promise<Ending | void> {
  const { conversation, signal } = turn;
  const { answered, cutOffs, text, check, checkPassed, checkBroken } = progressOf(turn);
  if (answered === 'refusal')
    return failedInWork('model_declined', 'The model declined to go on. Rephrase the task, or use another model.');
  if (answered !== 'stop') {
    if (cutOffs < MAX_CUT_OFFS) return conversation.record({ type: 'noticed', about: 'cut-off', text: CUT_OFF });
    return failedInWork(
      'output_limit',
      `The answer was cut off ${plural(cutOffs + 1, 'time')}. Raise model.maxOutputTokens in the profile.`,
    );
  }

  const { json, parsed, problems } = await outputIn(turn, text);
  if (problems)
    return conversation.record({ type: 'checked', subject: 'output', passed: false, text: outputRejected(problems) });
  const accepted: Ending = { outcome: 'succeeded', checked: checkPassed, output: json, resumable: false };
  if (checkPassed) return accepted;
  await turn.crew.cancelAll('Its lead has handed in its result.');
  // Hooks may change files, so they run before the check that vouches for those.
  const objection = await objectionToEnding(turn, text);
  if (signal.aborted) return INTERRUPTED;
  if (objection) return conversation.record({ type: 'checked', subject: 'hook', passed: false, text: objection });
  if (!check) return accepted;

  let verdict: Judgement;
  try {
    verdict = await runCheck(turn, parsed);
  } catch (error) {
    return signal.aborted || codeOf(error) === 'awaiting_approval'
      ? stoppedFor(turn, error)
      : crashed(messageOf(error));
  }
  if (signal.aborted) return INTERRUPTED;
  turn.crashPoint('check-ran');
  const {
    passed,
    feedback = '',
    broken,
  }: Exclude<Verdict, boolean> & { broken?: boolean } = typeof verdict === 'object' ? verdict : { passed: verdict };
  const shown = bounded(scrub(feedback, turn.keys), charsFor(turn, MAX_FEEDBACK_CHARS, 0.1), undefined);
  // The first time, what is missing may be the agent's to provide.
  if (broken && checkBroken) return crashed(shown);
  return conversation.record({
    type: 'checked',
    subject: 'check',
    broken,
    passed: passed === true,
    text: passed === true ? shown : checkFailed(shown),
  });
}
