// The sender's end of a ticket: has a turn run by whichever process takes it from the queue, and waits for its ending.

import type { RunRequest } from '../agent/run-request.js';
import { cancelled, failedInService, INTERRUPTED } from '../agent/turn.js';
import { asStored, type Conversation } from '../conversation/conversation.js';
import { canonical, codeOf, LonghaulError, messageOf, systemClock } from '../core/index.js';
import type { Ending } from '../journal/index.js';
import type { Circumstances, Host } from '../runtime/prepare-turn.js';
import { clerkFor } from './approvals.js';
import { halt } from './cancel.js';
import { type Terms, termsOf } from './job.js';
import { type Closing, closingIn, has, Ticket } from './job-stream.js';
import type { TaskQueue } from './temporal/index.js';

/** The journal says when a turn ends. Temporal is asked, ever more rarely, only whether it has given the turn up. */
const FIRST_LOOK_MS = 3000;
const RAREST_LOOK_MS = 60_000;

/** The turn of a ticket that is still open, with whatever this call says of it. Throws if the call is for another. */
function goingOn(earlier: Terms, now: Terms): Terms {
  const { key, task, budget } = now.request;
  if (now.lineage && earlier.turn !== now.turn) return now;
  if (!now.lineage && task !== undefined && !(key && earlier.digest === now.digest))
    throw new LonghaulError(
      key ? 'key_mismatch' : 'conversation_busy',
      `Conversation ${now.info.id} is at work in the cluster on another task. Continue it with no task to wait for it or stop it.`,
    );
  const request = { ...earlier.request, ...now.request, budget: { ...earlier.request.budget, ...budget } };
  return { ...now, request, digest: earlier.digest, turn: earlier.turn, from: earlier.from };
}

/** What cannot change under a turn without restarting it. A worker's key binds the rest of its terms. */
function essenceOf({ turn, approve, host, lineage, request }: Terms): string | undefined {
  const { model, budget = {}, compact = false, profile, workspace, check } = request;
  return canonical([turn, approve, model, budget, compact, lineage ? [] : [profile, workspace, check, host.defaults]]);
}

/** A process that goes on where another died finds the turn still running, and waits for that. */
async function ticketFor(host: Host, conversation: Conversation, asked: Terms, lead?: Conversation): Promise<Ticket> {
  for (let terms = asked; ; ) {
    const [ticket, isNew] = await Ticket.issue(host, terms, lead);
    await conversation.release();
    if (isNew) return ticket;
    const earlier = await ticket.terms();
    terms = goingOn(earlier, asked);
    if (essenceOf(earlier) === essenceOf(terms) && !has(await ticket.notes(), 'halted')) return ticket;
    await halt(host, ticket, conversation);
    if (conversation.state.turn?.ending?.resumable) terms.from = conversation.state.seq;
  }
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
    // An overloaded server also gives up on turns whose heartbeats it was too slow to hear. The lease knows better.
    if (standing.is === 'failed' && !(await host.journal.isLeased(ticket.conversation)))
      return failedInService('worker_lost', `No worker process finished it: ${standing.reason}.`);
    if (standing.is === 'lost') await queue.submit(ticket.id, over);
  }
}

/** Waits for the ticket to be closed, and halts it if the sender is interrupted or Temporal gives it up. */
async function closingOf(
  host: Host,
  queue: TaskQueue,
  ticket: Ticket,
  conversation: Conversation,
  given: Circumstances & { onStart(): void },
): Promise<Closing> {
  const over = new AbortController();
  const waiting = AbortSignal.any([given.signal, over.signal]);
  const attend = clerkFor(ticket, given, waiting);
  const first = await Promise.race([
    ticket.follow(waiting, async (notes) => {
      await attend(notes);
      if (has(notes, 'started')) given.onStart();
      return closingIn(notes);
    }),
    keepQueued(host, queue, ticket, waiting).catch((error: unknown) =>
      failedInService(codeOf(error) ?? 'internal_error', messageOf(error)),
    ),
  ]).finally(() => over.abort());
  if (first && 'type' in first) return first;

  await halt(host, ticket, conversation);
  const own = closingIn(await ticket.notes());
  const endedByItself = own && !('ending' in own && own.ending.outcome === 'interrupted');
  return endedByItself ? own : { type: 'closed', ending: first ?? INTERRUPTED };
}

export async function sendTurn(
  host: Host,
  queue: TaskQueue,
  conversation: Conversation,
  request: RunRequest,
  given: Circumstances,
): Promise<{ ended: Promise<Ending> }> {
  const { signal, lineage, lead } = given;
  const terms = asStored(termsOf(host, conversation, request, given), host.keys);
  const ticket = await ticketFor(host, conversation, terms, lead);
  let onStart = () => {};
  const started = new Promise<void>((resolve) => {
    onStart = resolve;
  });
  const ended = closingOf(host, queue, ticket, conversation, { ...given, onStart }).then(async (closing) => {
    if ('refusal' in closing) throw new LonghaulError(closing.refusal.code, closing.refusal.message);
    await conversation.refresh();
    const byAnother = lineage && closing.ending.outcome === 'interrupted' && !signal.aborted;
    return byAnother ? cancelled('It was cancelled in Temporal.') : closing.ending;
  });
  if (!lineage) await Promise.race([started.then(() => conversation.refresh()), ended]);
  return { ended };
}
