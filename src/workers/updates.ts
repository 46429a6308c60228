// What a lead hears of its workers, and the waiting for it.

import { maxResultChars, stoppedFor, type Turn } from '../agent/index.js';
import { hasPendingWorkers, isOpen, settlementAt, type WorkerUpdate } from '../conversation/index.js';
import { codeOf } from '../core/index.js';
import type { ConversationEvent, Ending, Report } from '../journal/index.js';
import { describeSettlement, MAX_ANSWER_CHARS, valueOfSettlement } from './describe.js';

/** The part of `WorkerPool` that this module uses. */
interface Pool {
  readonly busy: readonly string[];
  readonly stoppage: unknown;
  until<T>(look: (spokenTo: boolean) => Promise<T | undefined>, signal?: AbortSignal): Promise<T | undefined>;
}

async function told(
  { services: { journal }, conversation, tools }: Pick<Turn, 'services' | 'conversation' | 'tools'>,
  news: WorkerUpdate,
  maxChars: number,
) {
  if (news.type === 'settled') {
    const settlement = await settlementAt(journal, conversation.info.id, news.seq);
    const text = describeSettlement(settlement, maxChars);
    const isCut = tools.has('observe_agent') && text !== describeSettlement(settlement, Infinity);
    return { text: isCut ? `${text}\nobserve_agent gives all of it.` : text, value: valueOfSettlement(settlement) };
  }
  const { type, id, worker, text } = news;
  const asks = isOpen(conversation.state, news) ? `waits for your answer to question ${id}` : 'had asked';
  return {
    text: `Worker ${worker} ${type === 'finding' ? 'reports' : asks}:\n${text}`,
    value: { type, id: worker, question: type === 'question' ? id : undefined, text },
  };
}

/** All the news that is waiting, as much as fits a result, and the event that marks it as heard. */
export async function takeUpdates(turn: Turn, pool: Pool, maxChars = maxResultChars(turn)) {
  const { news } = turn.conversation.state;
  const share = Math.max(500, Math.min(MAX_ANSWER_CHARS, maxChars / (2 * news.length)));
  const items: Awaited<ReturnType<typeof told>>[] = [];
  let room = maxChars * 0.9;
  for (const each of news) {
    const item = await told(turn, each, share);
    if ((room -= item.text.length) < 0 && items.length) break;
    items.push(item);
  }
  const [more, live] = [news.length - items.length, pool.busy.length];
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
 * Parks until there is news or a message, or nothing is left to wait for. With `all`, only a question counts as news
 * while any worker is live. Throws if a worker cannot go on without the user.
 */
export async function awaitUpdates(
  turn: Pick<Turn, 'signal' | 'conversation' | 'slot'>,
  pool: Pool,
  all: boolean,
  signal = turn.signal,
): Promise<void> {
  const { conversation, slot } = turn;
  const { state } = conversation;
  const look = async (spokenTo: boolean) => {
    if (pool.stoppage && codeOf(pool.stoppage) !== 'awaiting_approval') throw pool.stoppage;
    if (spokenTo || state.news.some(({ type }) => type === 'question' || !all)) return true;
    const { news, questions } = state;
    if (pool.busy.some((id) => !questions.some(({ worker }) => worker === id))) return undefined;
    if (news.length) return true;
    if (pool.busy.length === 0) {
      if (hasPendingWorkers(state) && !turn.signal.aborted) throw pool.stoppage;
      return true;
    }
    // A lead that has heard everything, and waits while all its workers wait for it, has no answer to give.
    await conversation.record(...questions.map(declined));
    return undefined;
  };
  await slot.parked(() => pool.until(look, signal));
}

/** Puts the waiting news before a model that did not ask for it. */
export async function deliverUpdates(turn: Turn, pool: Pool): Promise<void> {
  if (turn.conversation.state.news.length === 0) return;
  const { text, heard } = await takeUpdates(turn, pool);
  await turn.conversation.record(heard, { type: 'noticed', about: 'news', text });
}

/** A lead that answers while workers are live is waiting for them, so the answer is not yet its last word. */
export async function waitForWorkers(turn: Turn, pool: Pool): Promise<Ending | void> {
  try {
    await awaitUpdates(turn, pool, true);
  } catch (error) {
    if (codeOf(error) === 'awaiting_approval') return stoppedFor(turn, error);
    throw error;
  }
  if (!turn.signal.aborted) await deliverUpdates(turn, pool);
}
