// Stops a turn wherever it is: at work, in the queue, or left by a process that died.

import { INTERRUPTED, type Services } from '../agent/index.js';
import type { Conversation } from '../conversation/index.js';
import { stopWorkers } from '../workers/index.js';
import type { ClusterConnection } from './connection.js';
import type { TurnJob } from './job.js';
import { type Closing, closingIn, has, type JobStream } from './job-stream.js';

/** How an earlier process ended the turn, if one did and has not closed its ticket. */
function endingSince({ state }: Conversation, { turn, from, digest, request }: TurnJob): Closing | undefined {
  const isOthers = state.turns === turn && request.task !== undefined && state.turn?.digest !== digest;
  if (state.turns > turn || isOthers)
    return { type: 'closed', refusal: { code: 'conversation_busy', message: 'Another turn came in between.' } };
  const { ending, endedAt = 0 } = state.turn ?? {};
  return ending && state.turns === turn && endedAt > from ? { type: 'closed', ending } : undefined;
}

/** How the ticket is to be closed if its turn has ended or been halted. The caller has the conversation's lease. */
export async function closingWithoutWork(
  services: Services,
  ticket: JobStream,
  terms: TurnJob,
  conversation: Conversation,
): Promise<Closing | undefined> {
  const notes = await ticket.notes();
  const ended = closingIn(notes) ?? endingSince(conversation, terms);
  if (ended || !has(notes, 'halted')) return ended;
  await stopWorkers(services, conversation);
  return { type: 'closed', ending: INTERRUPTED };
}

/** Returns once no process works on the ticket's turn or beneath it, nor will. A later ticket is left alone. */
export async function cancelJob(
  services: Services,
  connection: ClusterConnection | undefined,
  ticket: JobStream,
  conversation: Conversation,
): Promise<void> {
  if (await ticket.add({ type: 'halted' })) {
    // The note is the decision, so a server that is away only means that a worker will take the ticket up and drop it.
    connection?.cancel(ticket.id);
    try {
      const isHeld = await ticket.acquire(conversation);
      const closing = isHeld && (await closingWithoutWork(services, ticket, await ticket.terms(), conversation));
      if (closing) await ticket.add(closing);
    } finally {
      await conversation.release();
    }
  }
  await conversation.refresh();
}
