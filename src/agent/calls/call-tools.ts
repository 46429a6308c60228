// Runs the newest reply's calls in order, and journals each result as soon as it exists.
import { type Call, callsIn, openCalls } from '../../context/index.js';
import { codeOf, LonghaulError, systemClock, untilAborted, within } from '../../core/index.js';
import type { Ending } from '../../journal/index.js';
import type { ToolOutput } from '../../tools/index.js';
import { stoppedFor } from '../endings.js';
import { APPROVAL_DROPPED } from '../prompt/notices.prompt.js';
import { progressOf, type Turn } from '../turn.js';
import { contextFor, failed, interruption, invoke, targetOf, Unfinished } from './invoke.js';
import { accountOfProgram, programApiFor } from './program-calls.js';
import { resultInRound } from './results.js';

const MAX_SIDE_BY_SIDE = 16;
/** How long an interrupted tool has to say what it did, before its outcome counts as unknown. */
const GRACE_MS = 3000;

const isRead = (turn: Pick<Turn, 'tools'>, call: Call) => targetOf(turn, call).tool?.effect === 'read';
const isResumable = (turn: Pick<Turn, 'tools'>, call: Call) => targetOf(turn, call).tool?.resumable === true;
const wasAskedAbout = (turn: Pick<Turn, 'conversation'>, call: Call) =>
  !call.started && turn.conversation.state.turn?.approvals.some((asked) => asked.call === call.id) === true;

/**
 * Neighbouring reads run side by side. Any other call runs alone, in its place in the order. Returns an ending if a
 * call has been left open, to go on when the turn does.
 */
export async function callTools(turn: Turn): Promise<Ending | void> {
  for (let calls; (calls = openCalls(turn.conversation.state.context)).length; ) {
    const firstWrite = calls.findIndex((call) => !isRead(turn, call));
    const batch = calls.slice(0, Math.min(MAX_SIDE_BY_SIDE, firstWrite < 0 ? Infinity : Math.max(1, firstWrite)));
    const settled = await Promise.allSettled(batch.map((call) => runCall(turn, call)));
    const failure = settled.find((result) => result.status === 'rejected');
    if (failure) throw failure.reason;
    const ending = settled.find((result) => result.status === 'fulfilled' && result.value);
    if (ending?.status === 'fulfilled') return ending.value;
  }
}

/**
 * Gives a result to each call that was left open and that must not run now. If the turn goes on, reads run again, and
 * so does a reply that stopped where nothing was lost; any other call may rest on an outcome that is unknown.
 */
export async function closeOrphans(turn: Turn, turnGoesOn: boolean, unapproved: readonly string[]): Promise<void> {
  const { context } = turn.conversation.state;
  const round = context.items.findLast((item) => item.kind === 'round');
  const open = openCalls(context);
  const untouched = round && !callsIn(round).some(({ started }) => started);
  const next = open.find((call) => !isRead(turn, call));
  const paused = open.some((call) => wasAskedAbout(turn, call)) || (next && isResumable(turn, next));
  if (turnGoesOn && (untouched || paused)) return;
  for (const call of open) {
    if (unapproved.includes(call.id) && !call.started)
      await finish(turn, call, failed(call, new LonghaulError('denied', APPROVAL_DROPPED)));
    else if (!(turnGoesOn && isRead(turn, call))) await finish(turn, call, await interrupted(turn, call));
  }
}

async function interrupted(turn: Pick<Turn, 'conversation' | 'services' | 'tools'>, call: Call): Promise<ToolOutput> {
  const output = failed(call, interruption(call));
  const account = call.started ? await accountOfProgram(turn, call.id) : '';
  return account ? { ...output, text: `${output.text}\n${account}` } : output;
}

async function finish(turn: Turn, call: Call, output: ToolOutput): Promise<void> {
  const { id, name } = call;
  const { result, isSeen } = await resultInRound(turn, call, output);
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
    return signal.aborted && !(error instanceof LonghaulError) ? undefined : failed(call, error);
  });
  const ended =
    (await untilAborted(running, signal)) || (call.started && (await within(systemClock, GRACE_MS, running)));
  if (waiting instanceof Unfinished) return waiting.ending;
  if (waiting || (signal.aborted && (wasAskedAbout(turn, call) || isResumable(turn, call))))
    return stoppedFor(turn, waiting);
  await finish(turn, call, (ended && (await running)) || (await interrupted(turn, call)));
  return undefined;
}
