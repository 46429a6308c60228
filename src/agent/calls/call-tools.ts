// Runs the newest reply's calls in order, and journals each result as soon as it exists.
import { type Call, callsIn, openCalls } from '../../context/index.js';
import { codeOf, LonghaulError, systemClock, untilAborted, within } from '../../core/index.js';
import type { Ending } from '../../journal/index.js';
import type { ToolOutput } from '../../tools/index.js';
import { stoppedFor } from '../endings.js';
import { APPROVAL_DROPPED } from '../prompt/notices.prompt.js';
import { progressOf, type Turn } from '../turn.js';
import { contextFor, failureOutput, interruption, invoke, resolveCall, Unfinished } from './invoke.js';
import { describeProgramCalls, programApiFor } from './program-calls.js';
import { fitResultInRound } from './results.js';

const MAX_PARALLEL_CALLS = 16;
/** How long an interrupted tool has to report what it did, before its outcome counts as unknown. */
const GRACE_MS = 3000;

const isRead = (turn: Pick<Turn, 'tools'>, call: Call) => resolveCall(turn, call).tool?.effect === 'read';
const isResumable = (turn: Pick<Turn, 'tools'>, call: Call) => resolveCall(turn, call).tool?.resumable === true;
const wasAskedAbout = (turn: Pick<Turn, 'conversation'>, call: Call) =>
  !call.started && turn.conversation.state.turn?.approvals.some((asked) => asked.call === call.id) === true;

/**
 * Consecutive reads run in parallel, and any other call runs alone, in order. Returns an ending if a call was left
 * open. That call continues when the turn resumes.
 */
export async function callTools(turn: Turn): Promise<Ending | void> {
  for (let calls; (calls = openCalls(turn.conversation.state.context)).length; ) {
    const firstWrite = calls.findIndex((call) => !isRead(turn, call));
    const batch = calls.slice(0, Math.min(MAX_PARALLEL_CALLS, firstWrite < 0 ? Infinity : Math.max(1, firstWrite)));
    const settled = await Promise.allSettled(batch.map((call) => runCall(turn, call)));
    const failure = settled.find((result) => result.status === 'rejected');
    if (failure) throw failure.reason;
    const ending = settled.find((result) => result.status === 'fulfilled' && result.value);
    if (ending?.status === 'fulfilled') return ending.value;
  }
}

/**
 * Gives a result to each open call that must not run now. A resumed turn runs its reads again. It also keeps all of its
 * open calls if none had started, or if they had only paused for an approval or in a resumable tool. Any other call is
 * closed, because it may depend on an unknown outcome.
 */
export async function closeOpenCalls(turn: Turn, isResumed: boolean, unapproved: readonly string[]): Promise<void> {
  const { context } = turn.conversation.state;
  const round = context.items.findLast((item) => item.kind === 'round');
  const open = openCalls(context);
  const untouched = round && !callsIn(round).some(({ started }) => started);
  const next = open.find((call) => !isRead(turn, call));
  const paused = open.some((call) => wasAskedAbout(turn, call)) || (next && isResumable(turn, next));
  if (isResumed && (untouched || paused)) return;
  for (const call of open) {
    if (unapproved.includes(call.id) && !call.started)
      await recordResult(turn, call, failureOutput(call, new LonghaulError('denied', APPROVAL_DROPPED)));
    else if (!(isResumed && isRead(turn, call))) await recordResult(turn, call, await interruptedOutput(turn, call));
  }
}

async function interruptedOutput(
  turn: Pick<Turn, 'conversation' | 'services' | 'tools'>,
  call: Call,
): Promise<ToolOutput> {
  const output = failureOutput(call, interruption(call));
  const programCalls = call.started ? await describeProgramCalls(turn, call.id) : '';
  return programCalls ? { ...output, text: `${output.text}\n${programCalls}` } : output;
}

async function recordResult(turn: Turn, call: Call, output: ToolOutput): Promise<void> {
  const { id, name } = call;
  const { result, isSeen } = await fitResultInRound(turn, call, output);
  await turn.conversation.record(...(output.events ?? []), {
    type: 'call_finished',
    id,
    name,
    result,
    file: isSeen ? output.file : undefined,
    sections: output.sections,
  });
  turn.services.crashPoint('result-recorded');
}

async function execute(turn: Turn, call: Call): Promise<ToolOutput> {
  if (turn.signal.aborted) throw interruption(call);
  if (progressOf(turn).wrapUp)
    throw new LonghaulError('round_limit', 'The round limit is reached, so the call did not run.');
  if (progressOf(turn).concluded)
    throw new LonghaulError('turn_over', 'An earlier call ended your work, so this one did not run.');
  if (call.refusal) throw new LonghaulError('invalid_call', `${call.refusal} The call did not run.`);
  return invoke(
    turn,
    call,
    contextFor(turn, call, () => programApiFor(turn, call.id)),
  );
}

async function runCall(turn: Turn, call: Call): Promise<Ending | undefined> {
  const { signal } = turn;
  let waiting: unknown;
  const running = execute(turn, call).catch((error: unknown) => {
    if (codeOf(error) === 'awaiting_approval' || error instanceof Unfinished) waiting = error;
    return signal.aborted && !(error instanceof LonghaulError) ? undefined : failureOutput(call, error);
  });
  const ended =
    (await untilAborted(running, signal)) || (call.started && (await within(systemClock, GRACE_MS, running)));
  if (waiting instanceof Unfinished) return waiting.ending;
  if (waiting || (signal.aborted && (wasAskedAbout(turn, call) || isResumable(turn, call))))
    return stoppedFor(turn, waiting);
  await recordResult(turn, call, (ended && (await running)) || (await interruptedOutput(turn, call)));
  return undefined;
}
