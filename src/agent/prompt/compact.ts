// Keeps the prompt inside the window: by folding if that is enough, then by a summary, and last by force.
import {
  type Compaction,
  type Context,
  checkPrefix,
  compactionRebase,
  corrected,
  earlierTurns,
  estimateTokens,
  foldEverything,
  foldLargest,
  headTokens,
  outlineOf,
  planCompaction,
  rebased,
} from '../../context/index.js';
import { tokensIn } from '../../core/index.js';
import { answerOf, type ConversationEvent, callsOf, type Ending } from '../../journal/index.js';
import { sendRequest } from '../request/send.js';
import { foldTermsOf, outputCeilingOf, progressOf, type Turn, windowOf } from '../turn.js';
import { guidesOf, maxGuideChars } from './briefing.js';
import { SUMMARISE, summaryMessage, TOO_LARGE } from './notices.prompt.js';
import { recordRebase } from './rebasing.js';

/** The share of a prompt's room at which compaction starts, so that its own request still fits. */
const FULL = 0.9;
/** The share that folding must get under to be enough, so that it is not needed again at once. */
const ENOUGH = 0.7;
/** The shares of the messages' room that a summary leaves to the newest work, and to the task. */
const KEPT = 0.2;
const TASK = 0.5;
const MAX_KEPT_TOKENS = 20_000;
/** A task of this size outlives a summary in any window. If it does not fit, the turn fails. */
const SHORT_TASK_TOKENS = 2000;

const TASK_SUMMARISED =
  'The task is too long to be kept beside the work, so the model now has only a summary of it. Use a larger window, or put the long part in a file.';

const roomOf = (turn: Pick<Turn, 'conversation' | 'profile' | 'model'>) => windowOf(turn) - outputCeilingOf(turn);
const sizeOf = ({ setup, conversation }: Pick<Turn, 'setup' | 'conversation'>, context: Context) =>
  corrected(estimateTokens(setup, context), conversation.state.measure);

/** In estimated tokens, which is what plans are made in. */
function messageRoomOf(turn: Pick<Turn, 'conversation' | 'setup' | 'profile' | 'model'>): {
  room: number;
  kept: number;
} {
  const { context } = turn.conversation.state;
  const scale = Math.min(1, estimateTokens(turn.setup, context) / sizeOf(turn, context));
  const room = Math.max(0, roomOf(turn) * scale - headTokens(turn.setup, context));
  return { room, kept: Math.min(MAX_KEPT_TOKENS, room * KEPT) };
}

const showsTask = ({ items }: Context) =>
  items.some((item) => item.kind === 'user' && item.parts.some(({ type }) => type === 'task'));

function evict(turn: Turn, plan: Compaction, account: string, ...alongside: ConversationEvent[]): Promise<void> {
  const { context } = turn.conversation.state;
  const { task, ending } = progressOf(turn);
  const taskTokens = tokensIn(task.length);
  const room = Math.max(messageRoomOf(turn).room * TASK, taskTokens <= SHORT_TASK_TOKENS ? taskTokens : 0);
  // A finished task must not read as a new one.
  const rebase = compactionRebase(context, plan, summaryMessage(account), foldTermsOf(turn), ending ? 0 : room);
  const losesTask = !ending && showsTask(context) && !showsTask(rebased(context, rebase));
  const warning: ConversationEvent[] = losesTask ? [{ type: 'warned', message: TASK_SUMMARISED }] : [];
  return recordRebase(turn, rebase, ...alongside, ...warning);
}

/** The request is the previous one plus one instruction. */
async function summarise(turn: Turn, plan: Compaction): Promise<Ending | void> {
  const { context, lastRequest } = turn.conversation.state;
  const response = await sendRequest(turn, 'summary', plan.shown, SUMMARISE);
  if (response.type !== 'reply') return response.ending;
  turn.services.crashPoint('summary-received');

  const { parts, finish, sent } = response.reply;
  const text = answerOf(parts).trim();
  // Words that lead up to a call, or that were cut off, are no account of the conversation.
  const isWhole = text !== '' && finish === 'stop' && callsOf(parts).length === 0;
  const account = isWhole ? text : `${text}\n${outlineOf(plan, messageRoomOf(turn).kept)}`.trim();
  const isPrefix = plan.shown.items.length < context.items.length;
  const last = { ...lastRequest, rebase: lastRequest.rebase ?? (isPrefix ? 'summary' : undefined) } as const;
  const { broke } = checkPrefix(last, sent, progressOf(turn).rounds + 1);
  await evict(turn, plan, account, { type: 'summarised', text, charge: response.charge, broke });
}

/** Compaction on request: summarises all that has been acted on. */
export async function compact(turn: Turn): Promise<Ending | void> {
  const { state } = turn.conversation;
  // An overflow leaves the context as it was and the window better known, so the next plan shows less.
  for (const { context } = state; state.context === context; ) {
    const { room, kept } = messageRoomOf(turn);
    const plan = planCompaction(context, room, 0);
    const tooLarge = plan ? undefined : planCompaction(context, Infinity, 0);
    if (!plan) return tooLarge && evict(turn, tooLarge, outlineOf(tooLarge, kept));
    const ending = await summarise(turn, plan);
    if (ending) return ending;
  }
}

/** The cheapest thing that would make room, if room is needed and anything can. */
export function remedyForRoom(turn: Turn): (() => Promise<Ending | void>) | undefined {
  const { context } = turn.conversation.state;
  const [room, size, terms] = [roomOf(turn), sizeOf(turn, context), foldTermsOf(turn)];
  if (size <= room * FULL) return undefined;

  const fold = foldEverything('window', context, terms);
  if (sizeOf(turn, rebased(context, fold)) <= room * ENOUGH) return () => recordRebase(turn, fold);
  // The guides were measured against a window that has turned out smaller.
  if (context.guides.length > maxGuideChars(turn))
    return async () => recordRebase(turn, { ...fold, guides: await guidesOf(turn) });

  const messages = messageRoomOf(turn);
  const plan = planCompaction(context, messages.room, messages.kept);
  // While the prompt still fits, a summary must free enough to be worth its round.
  if (plan && (size > room || plan.tokens > messages.room * ENOUGH)) return () => summarise(turn, plan);
  if (size <= room) return undefined;

  // What is left is too large even to be summarised.
  const earlier = earlierTurns(context);
  if (earlier && earlier.tokens > messages.kept) return () => evict(turn, earlier, outlineOf(earlier, messages.kept));
  const largest = foldLargest(context, terms, size - room * FULL);
  return largest && (() => recordRebase(turn, largest, { type: 'noticed', about: 'setback', text: TOO_LARGE }));
}
