// What others say to a conversation while it is being worked on. They hold no lease, so it has a stream of its own.

import type { Clock } from '../core/index.js';
import {
  type Append,
  AUXILIARY,
  appendTo,
  type ConversationEvent,
  changesOf,
  entriesOf,
  type InboxEvent,
  type Journal,
  type Report,
  type StreamInfo,
  watch,
} from '../journal/index.js';
import type { State } from './state.js';

export const inboxOf = (conversation: string): string => `${AUXILIARY}inbox-${conversation}`;

const streamOf = ({ id, namespace }: StreamInfo): StreamInfo => ({ id: inboxOf(id), namespace, parent: id });

/** Returns the entry's place in the inbox. */
export function post(
  { journal, clock }: { journal: Journal; clock: Clock },
  to: StreamInfo,
  event: InboxEvent,
): Promise<number> {
  return appendTo(journal, streamOf(to), clock.now(), () => event);
}

/** What must be appended together with `events`, so that what is sent arrives exactly once. */
export async function inboxAppends(
  journal: Journal,
  { namespace }: StreamInfo,
  events: readonly ConversationEvent[],
  at: number,
): Promise<Append[]> {
  const appends: Append[] = [];
  for (const sent of events) {
    if (sent.type !== 'sent') continue;
    const { id } = await journal.open(streamOf({ id: sent.to, namespace }));
    const after = appends.findLast(({ stream }) => stream === id)?.after;
    appends.push({
      stream: id,
      after: after === undefined ? ((await journal.last(id))?.seq ?? 0) : after + 1,
      at,
      events: [sent.event],
    });
  }
  return appends;
}

/** The answer to the question or approval `id`, once there is one. Undefined if `signal` aborts before then. */
export function answerIn(journal: Journal, conversation: string, id: string, signal: AbortSignal) {
  let cursor = 0;
  return watch([changesOf(journal, inboxOf(conversation))], signal, async () => {
    for await (const { seq, event } of entriesOf(journal, inboxOf(conversation), cursor)) {
      cursor = seq;
      if ((event.type === 'approval_answered' || event.type === 'question_answered') && event.id === id) return event;
    }
    return undefined;
  });
}

/** The workers' reports and the messages that have arrived since `inboxSeq`. A message for an earlier turn is dropped. */
export async function unreadIn(journal: Journal, conversation: string, { inboxSeq, turns }: State) {
  const messages: { id: number; text: string }[] = [];
  const reports: Report[] = [];
  let through = inboxSeq;
  for await (const { seq, event } of entriesOf(journal, inboxOf(conversation), through)) {
    through = seq;
    if (event.type === 'reported') reports.push(event.report);
    if (event.type === 'message_posted' && event.turn === turns) messages.push({ id: seq, text: event.text });
  }
  return { through, messages, reports };
}
