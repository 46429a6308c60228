// Waits for updates from a lead's workers (settlements, findings and questions), and shows them to the lead.

import { maxResultChars, stoppedFor, type Turn } from '../agent/index.js';
import { hasPendingWorkers, isOpen, readSettlement, type WorkerUpdate } from '../conversation/index.js';
import { codeOf } from '../core/index.js';
import type { ConversationEvent, Ending, Report } from '../journal/index.js';
import { describeSettlement, MAX_ANSWER_CHARS, valueOfSettlement } from './describe.js';

/** The part of `WorkerPool` that this module uses. */
interface Pool {
  readonly busy: readonly string[];
  readonly stopError: unknown;
  until<T>(look: (hasMessage: boolean) => Promise<T | undefined>, signal?: AbortSignal): Promise<T | undefined>;
}

async function renderUpdate(
  { services: { journal }, conversation, tools }: Pick<Turn, 'services' | 'conversation' | 'tools'>,
  update: WorkerUpdate,
  maxChars: number,
) {
  if (update.type === 'settled') {
    const settlement = await readSettlement(journal, conversation.info.id, update.seq);
    const text = describeSettlement(settlement, maxChars);
    const isCut = tools.has('observe_agent') && text !== describeSettlement(settlement, Infinity);
    return { text: isCut ? `${text}\nobserve_agent gives all of it.` : text, value: valueOfSettlement(settlement) };
  }
  const { type, id, worker, text } = update;
  const asks = isOpen(conversation.state, update) ? `waits for your answer to question ${id}` : 'had asked';
  return {
    text: `Worker ${worker} ${type === 'finding' ? 'reports' : asks}:\n${text}`,
    value: { type, id: worker, question: type === 'question' ? id : undefined, text },
  };
}

/** Returns as many of the waiting updates as fit in a tool result, and the event that marks them as read. */
export async function takeUpdates(turn: Turn, pool: Pool, maxChars = maxResultChars(turn)) {
  const updates = turn.conversation.state.news;
  const share = Math.max(500, Math.min(MAX_ANSWER_CHARS, maxChars / (2 * updates.length)));
  const items: Awaited<ReturnType<typeof renderUpdate>>[] = [];
  let charsLeft = maxChars * 0.9;
  for (const each of updates) {
    const item = await renderUpdate(turn, each, share);
    if ((charsLeft -= item.text.length) < 0 && items.length) break;
    items.push(item);
  }
  const [more, live] = [updates.length - items.length, pool.busy.length];
  const footer = [more && `${more} more are waiting.`, live ? `Still live: ${live}.` : 'No worker is live.']
    .filter(Boolean)
    .join(' ');
  const heard: ConversationEvent = { type: 'heard', count: items.length };
  return {
    text: [...items.map(({ text }) => text), footer].join('\n\n'),
    value: { events: items.map(({ value }) => value), live },
    heard,
  };
}

const declined = ({ id, worker }: Report): ConversationEvent => ({
  type: 'sent',
  to: worker,
  event: { type: 'question_answered', id },
});

/**
 * Gives up the slot and waits until there is an update or a message, or nothing is left to wait for. With `all`, a
 * question is the only update that ends the wait while any worker is live. Throws if a worker cannot go on without the
 * user.
 */
export async function awaitUpdates(
  turn: Pick<Turn, 'signal' | 'conversation' | 'slot'>,
  pool: Pool,
  all: boolean,
  signal = turn.signal,
): Promise<void> {
  const { conversation, slot } = turn;
  const { state } = conversation;
  const look = async (hasMessage: boolean) => {
    if (pool.stopError && codeOf(pool.stopError) !== 'awaiting_approval') throw pool.stopError;
    if (hasMessage || state.news.some(({ type }) => type === 'question' || !all)) return true;
    const { news: updates, questions } = state;
    if (pool.busy.some((id) => !questions.some(({ worker }) => worker === id))) return undefined;
    if (updates.length) return true;
    if (pool.busy.length === 0) {
      if (hasPendingWorkers(state) && !turn.signal.aborted) throw pool.stopError;
      return true;
    }
    // The lead has read every update, and is waiting while all its workers wait for its answer. Their questions are
    // declined to end the deadlock.
    await conversation.record(...questions.map(declined));
    return undefined;
  };
  await slot.parked(() => pool.until(look, signal));
}

/** Shows the waiting updates to a model that did not ask for them. */
export async function deliverUpdates(turn: Turn, pool: Pool): Promise<void> {
  if (turn.conversation.state.news.length === 0) return;
  const { text, heard } = await takeUpdates(turn, pool);
  await turn.conversation.record(heard, { type: 'noticed', about: 'news', text });
}

/**
 * When a lead answers while its workers are live, the answer is not final. The lead waits for them and gets their
 * updates.
 */
export async function waitForWorkers(turn: Turn, pool: Pool): Promise<Ending | void> {
  try {
    await awaitUpdates(turn, pool, true);
  } catch (error) {
    if (codeOf(error) === 'awaiting_approval') return stoppedFor(turn, error);
    throw error;
  }
  if (!turn.signal.aborted) await deliverUpdates(turn, pool);
}
