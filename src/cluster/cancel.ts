// Stops a turn wherever it is: at work, in the queue, or left by a process that died.

import { INTERRUPTED } from '../agent/turn.js';
import type { Conversation } from '../conversation/conversation.js';
import type { Host } from '../runtime/prepare-turn.js';
import type { Terms } from './job.js';
import { type Closing, closingIn, has, Ticket } from './job-stream.js';

/** How an earlier process ended the turn, if one did and has not closed its ticket. */
function endingSince({ state }: Conversation, { turn, from, digest, request }: Terms): Closing | undefined {
  const isOthers = state.turns === turn && request.task !== undefined && state.turn?.digest !== digest;
  if (state.turns > turn || isOthers)
    return { type: 'closed', refusal: { code: 'conversation_busy', message: 'Another turn came in between.' } };
  const { ending, endedAt = 0 } = state.turn ?? {};
  return ending && state.turns === turn && endedAt > from ? { type: 'closed', ending } : undefined;
}

/** How the ticket is to be closed if its turn has ended or been halted. The caller has the conversation's lease. */
export async function closingWithoutWork(
  host: Host,
  ticket: Ticket,
  terms: Terms,
  conversation: Conversation,
): Promise<Closing | undefined> {
  const notes = await ticket.notes();
  const ended = closingIn(notes) ?? endingSince(conversation, terms);
  if (ended || !has(notes, 'halted')) return ended;
  await haltWorkers(host, conversation);
  return { type: 'closed', ending: INTERRUPTED };
}

/** Returns once no process works on the ticket's turn or beneath it, nor will. A later ticket is left alone. */
export async function halt(host: Host, ticket: Ticket, conversation: Conversation): Promise<void> {
  if (await ticket.add({ type: 'halted' })) {
    // The note is the decision, so a server that is away only means that a worker will take the ticket up and drop it.
    host.cluster?.cancel(ticket.id);
    try {
      const isHeld = await ticket.acquire(conversation);
      const closing = isHeld && (await closingWithoutWork(host, ticket, await ticket.terms(), conversation));
      if (closing) await ticket.add(closing);
    } finally {
      await conversation.release();
    }
  }
  await conversation.refresh();
}

/** In a cluster, a worker outlives the process of its lead. Load its conversation only after this. */
export async function haltWorker(host: Host, lead: Conversation, worker: string): Promise<void> {
  lead.abandoned.throwIfAborted();
  const ticket = await Ticket.openIn(host, worker, lead);
  if (ticket) await halt(host, ticket, await lead.worker(worker));
}

export async function haltWorkers(host: Host, lead: Conversation): Promise<void> {
  await Promise.all(Object.keys(lead.state.workers).map((worker) => haltWorker(host, lead, worker)));
}
