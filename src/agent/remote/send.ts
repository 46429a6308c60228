// The sender's end of a ticket: has a turn run by whichever process takes it from the queue, and waits for its ending.
import { codeOf, LonghaulError, messageOf, systemClock, untilAborted } from '../../core/index.js';
import type { TaskQueue } from '../../dispatch/index.js';
import type { Ending } from '../../journal/index.js';
import { decisionOf, NOBODY, type PendingApproval } from '../approval.js';
import type { Circumstances, Host } from '../assemble.js';
import type { Conversation } from '../conversation.js';
import { asStored } from '../conversation.js';
import { canonical, type RunRequest } from '../run-request.js';
import { cancelled, failedInService, INTERRUPTED } from '../turn.js';
import { halt } from './halt.js';
import { type Terms, termsOf } from './terms.js';
import { type Closing, closingIn, has, type Note, Ticket } from './ticket.js';

/** The journal says when a turn ends. Temporal is asked, ever more rarely, only whether it has given the turn up. */
const FIRST_LOOK_MS = 3000;
const RAREST_LOOK_MS = 60_000;

/** Whether a ticket from an earlier process is for this very turn, on terms that still hold. */
function stands(earlier: Terms, now: Terms): boolean {
  const { model = earlier.request.model, budget, compact } = now.request;
  const kept = canonical({ ...earlier.request.budget, ...budget }) === canonical(earlier.request.budget ?? {});
  return (
    earlier.turn === now.turn && earlier.approve === now.approve && model === earlier.request.model && kept && !compact
  );
}

/** A process that goes on where another died finds the turn still running, and waits for that. */
async function ticketFor(host: Host, conversation: Conversation, terms: Terms): Promise<Ticket> {
  for (;;) {
    const [ticket, isNew] = await Ticket.issue(host, conversation.info, terms);
    await conversation.release();
    if (isNew) return ticket;
    const earlier = await ticket.terms();
    const { key, task } = terms.request;
    if (!terms.lineage && task !== undefined && !(key && earlier.digest === terms.digest))
      throw new LonghaulError(
        key ? 'key_mismatch' : 'conversation_busy',
        `Conversation ${ticket.conversation} is at work in the cluster on another task. Continue it with no task to wait for it or stop it.`,
      );
    if (stands(earlier, terms) && !has(await ticket.notes(), 'halted')) return ticket;
    await halt(host, conversation);
    await conversation.refresh();
    if (conversation.state.turn?.ending?.resumable) terms.from = conversation.state.seq;
  }
}

/** Answers what the other end sends up, as if the turn ran here. */
function clerkFor(ticket: Ticket, { approve, lineage }: Circumstances, over: AbortSignal) {
  const asked = new Map<number, { id: string; withdraw: AbortController }>();

  async function answer(to: number, pending: PendingApproval): Promise<void> {
    // A process that takes the turn over asks again.
    for (const earlier of asked.values()) if (earlier.id === pending.id) earlier.withdraw.abort();
    const withdraw = new AbortController();
    asked.set(to, { id: pending.id, withdraw });
    const signal = AbortSignal.any([over, withdraw.signal]);
    const reply: Note = { type: 'reply', to };
    try {
      reply.decision = typeof approve === 'function' ? decisionOf(await approve(pending, { signal })) : NOBODY;
    } catch (error) {
      reply.failure = { code: codeOf(error) ?? 'approver_failed', message: messageOf(error) };
    }
    asked.delete(to);
    if (!signal.aborted) await ticket.add(reply);
  }

  return async (notes: readonly [number, Note][]) => {
    const replied = new Set(notes.flatMap(([, note]) => (note.type === 'reply' ? note.to : [])));
    for (const number of replied) asked.get(number)?.withdraw.abort();
    for (const [number, note] of notes) {
      if (replied.has(number)) continue;
      // If the reply cannot be stored, following the ticket meets the same fault.
      if (note.type === 'ask') answer(number, note.pending).catch(() => {});
      if (note.type !== 'relay') continue;
      await lineage?.tree.relay(note.relayed);
      await ticket.add({ type: 'reply', to: number });
    }
  };
}

/** Returns an ending if Temporal will not have the turn finished. */
async function keepQueued(
  host: Host,
  queue: TaskQueue,
  ticket: Ticket,
  over: AbortSignal,
): Promise<Ending | undefined> {
  await queue.submit(ticket.id, over);
  for (let ms = FIRST_LOOK_MS; ; ms = Math.min(2 * ms, RAREST_LOOK_MS)) {
    await systemClock.sleep(ms, over);
    if (over.aborted) return undefined;
    void host.cluster?.warnIfUnserved();
    const standing = await queue.standingOf(ticket.id);
    if (standing.is === 'stopped') return INTERRUPTED;
    if (standing.is === 'failed')
      return failedInService('worker_lost', `No worker process finished it: ${standing.reason}.`);
    if (standing.is === 'lost') await queue.submit(ticket.id, over);
  }
}

export async function sendTurn(
  host: Host,
  queue: TaskQueue,
  conversation: Conversation,
  request: RunRequest,
  given: Circumstances,
): Promise<{ ended: Promise<Ending> }> {
  const { signal, lineage, lead } = given;
  const ticket = await ticketFor(host, conversation, asStored(termsOf(host, conversation, request, given), host.keys));
  const over = new AbortController();
  const attend = clerkFor(ticket, given, over.signal);
  let start = () => {};
  const started = new Promise<void>((resolve) => {
    start = resolve;
  });

  async function closing(): Promise<Closing> {
    const closed = ticket.follow(over.signal, async (notes) => {
      await attend(notes);
      if (has(notes, 'started')) start();
      return closingIn(notes);
    });
    const givenUp = keepQueued(host, queue, ticket, over.signal).catch((error: unknown) =>
      failedInService(codeOf(error) ?? 'internal_error', messageOf(error)),
    );
    const first = Promise.race([closed, givenUp]);
    const found = (await untilAborted(first, signal).finally(() => over.abort())) ? await first : undefined;
    if (found && 'type' in found) return found;
    // The workers of a lead that has moved to another process are that one's now.
    if (!lead?.abandoned.aborted) await halt(host, conversation);
    const own = closingIn(await ticket.notes());
    const isHalt = !own || ('ending' in own && own.ending.outcome === 'interrupted');
    return isHalt ? { type: 'closed', ending: found ?? INTERRUPTED } : own;
  }

  const ended = closing().then(async (closed) => {
    if ('refusal' in closed) throw new LonghaulError(closed.refusal.code, closed.refusal.message);
    await conversation.refresh();
    const byAnother = lineage && closed.ending.outcome === 'interrupted' && !signal.aborted;
    return byAnother ? cancelled('It was cancelled in Temporal.') : closed.ending;
  });
  if (!lineage) await Promise.race([started.then(() => conversation.refresh()), ended]);
  return { ended };
}
