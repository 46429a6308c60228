// What a lead hears of its workers, and the waiting for it.

import { maxResultChars } from '../agent/calls/results.js';
import { stoppedFor, type Turn } from '../agent/turn.js';
import { bounded } from '../context/index.js';
import { amountsOf, costUsdOf } from '../conversation/bill.js';
import { describeAmount } from '../conversation/ledger.js';
import { type Settlement, settlementAt } from '../conversation/roster.js';
import { isOpen, type News } from '../conversation/worker-state.js';
import { codeOf, plural } from '../core/index.js';
import type { ConversationEvent, Ending, KeptFiles, Report, TurnSummary } from '../journal/index.js';

const MAX_TEXT_CHARS = 8000;
/** Of the room that an answer gets. */
const PATCH_SHARE = 0.4;
const MAX_KEPT_NAMED = 10;

/** An ending in a word or three. */
export function stateOf({ outcome, checked, failedIn }: Ending): string {
  if (outcome === 'succeeded') return checked ? 'succeeded, checked' : 'succeeded, unchecked';
  const where = { start: 'before starting', work: 'in the work', check: 'in the check', service: 'in a service' };
  return failedIn ? `failed ${where[failedIn]}` : outcome;
}

export function spendOf(bill: TurnSummary['bill']): string {
  const cost = costUsdOf(bill);
  return `${plural(bill.rounds, 'round')}, ${cost === null ? describeAmount('tokens', amountsOf(bill).tokens) : describeAmount('usd', cost)}`;
}

function describeKept({ folder, files, count }: KeptFiles): string {
  const more = count > MAX_KEPT_NAMED ? ` and ${count - MAX_KEPT_NAMED} more` : '';
  return `Git-ignored files that it made and no patch holds are kept for the user in ${folder}: ${files.slice(0, MAX_KEPT_NAMED).join(', ')}${more}.`;
}

export function describeSettlement(
  { worker, key, summary, patch, kept }: Settlement,
  maxChars = MAX_TEXT_CHARS,
): string {
  const { ending, text, bill } = summary;
  return [
    `Worker ${worker} (${key}) ${stateOf(ending)}; ${spendOf(bill)}.`,
    ending.error && `${ending.error.code}: ${ending.error.message}`,
    bounded(text, maxChars, undefined),
    kept && describeKept(kept),
    patch === '' && !kept && 'It changed no file.',
    patch && `Its patch, not yet applied:\n${bounded(patch, maxChars * PATCH_SHARE, undefined)}`,
  ]
    .filter(Boolean)
    .join('\n');
}

/** A settlement as a program gets it. */
export function valueOfSettlement({ worker, key, summary, patch, kept }: Settlement) {
  const { outcome, checked, error, failedIn, output } = summary.ending;
  return {
    type: 'settled',
    id: worker,
    key,
    outcome,
    checked,
    error,
    failedIn,
    output,
    text: summary.text,
    costUsd: costUsdOf(summary.bill),
    patch,
    kept: kept && { ...kept },
  };
}

async function told({ journal, conversation, tools }: Turn, news: News, maxChars: number) {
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
export async function takeNews(turn: Turn, maxChars = maxResultChars(turn)) {
  const { news } = turn.conversation.state;
  const share = Math.max(500, Math.min(MAX_TEXT_CHARS, maxChars / (2 * news.length)));
  const items: Awaited<ReturnType<typeof told>>[] = [];
  let room = maxChars * 0.9;
  for (const each of news) {
    const item = await told(turn, each, share);
    if ((room -= item.text.length) < 0 && items.length) break;
    items.push(item);
  }
  const [more, live] = [news.length - items.length, turn.crew.busy.length];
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
export async function awaitNews(turn: Turn, all: boolean, signal = turn.signal): Promise<void> {
  const { crew, conversation, seat } = turn;
  const { state } = conversation;
  const look = async (spokenTo: boolean) => {
    if (crew.stoppage && codeOf(crew.stoppage) !== 'awaiting_approval') throw crew.stoppage;
    if (spokenTo || state.news.some(({ type }) => type === 'question' || !all)) return true;
    const { news, questions } = state;
    if (crew.busy.some((id) => !questions.some(({ worker }) => worker === id))) return undefined;
    if (news.length) return true;
    if (crew.busy.length === 0) {
      if (hasWorkInHand(turn) && !turn.signal.aborted) throw crew.stoppage;
      return true;
    }
    // A lead that has heard everything, and waits while all its workers wait for it, has no answer to give.
    await conversation.record(...questions.map(declined));
    return undefined;
  };
  await seat.parked(() => crew.until(look, signal));
}

export const hasWorkInHand = ({ conversation: { state } }: Turn): boolean =>
  state.news.length > 0 || Object.values(state.workers).some(({ detached }) => detached);

/** Puts the waiting news before a model that did not ask for it. */
export async function tellNews(turn: Turn): Promise<void> {
  if (turn.conversation.state.news.length === 0) return;
  const { text, heard } = await takeNews(turn);
  await turn.conversation.record(heard, { type: 'noticed', about: 'news', text });
}

/** A lead that answers while workers are live is waiting for them, so the answer is not yet its last word. */
export async function hearWorkers(turn: Turn): Promise<Ending | void> {
  try {
    await awaitNews(turn, true);
  } catch (error) {
    if (codeOf(error) === 'awaiting_approval') return stoppedFor(turn, error);
    throw error;
  }
  if (!turn.signal.aborted) await tellNews(turn);
}
