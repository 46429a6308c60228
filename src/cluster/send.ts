// The sender's end of a ticket: has a turn run by whichever process takes it from the queue, and waits for its ending.

import {
  cancelled,
  failedInService,
  failedWith,
  INTERRUPTED,
  type RunRequest,
  type Services,
  type StartOptions,
} from '../agent/index.js';
import { asStored, type Conversation } from '../conversation/index.js';
import { canonical, LonghaulError, systemClock } from '../core/index.js';
import type { Ending } from '../journal/index.js';
import { answerRemoteRequests } from './approvals.js';
import { cancelJob } from './cancel.js';
import type { ClusterConnection } from './connection.js';
import { serializeTurn, type TurnJob } from './job.js';
import { type Closing, closingIn, has, JobStream } from './job-stream.js';

/** The journal says when a turn ends. Temporal is asked, ever more rarely, only whether it has given the turn up. */
const FIRST_LOOK_MS = 3000;
const RAREST_LOOK_MS = 60_000;

/** The turn of a ticket that is still open, with whatever this call says of it. Throws if the call is for another. */
function goingOn(earlier: TurnJob, now: TurnJob): TurnJob {
  const { key, task, budget } = now.request;
  if (now.parentScope && earlier.turn !== now.turn) return now;
  if (!now.parentScope && task !== undefined && !(key && earlier.digest === now.digest))
    throw new LonghaulError(
      key ? 'key_mismatch' : 'conversation_busy',
      `Conversation ${now.info.id} is at work in the cluster on another task. Continue it with no task to wait for it or stop it.`,
    );
  const request = { ...earlier.request, ...now.request, budget: { ...earlier.request.budget, ...budget } };
  return { ...now, request, digest: earlier.digest, turn: earlier.turn, from: earlier.from };
}

/** What cannot change under a turn without restarting it. A worker's key binds the rest of its terms. */
function restartKey({ turn, approve, services, parentScope, request }: TurnJob): string | undefined {
  const { model, budget = {}, compact = false, profile, workspace, check } = request;
  return canonical([
    turn,
    approve,
    model,
    budget,
    compact,
    parentScope ? [] : [profile, workspace, check, services.defaults],
  ]);
}

/** A process that goes on where another died finds the turn still running, and waits for that. */
async function ticketFor(
  services: Services,
  connection: ClusterConnection,
  conversation: Conversation,
  asked: TurnJob,
  lead?: Conversation,
): Promise<JobStream> {
  for (let terms = asked; ; ) {
    const [ticket, isNew] = await JobStream.issue(services, terms, lead);
    await conversation.release();
    if (isNew) return ticket;
    const earlier = await ticket.terms();
    terms = goingOn(earlier, asked);
    if (restartKey(earlier) === restartKey(terms) && !has(await ticket.notes(), 'halted')) return ticket;
    await cancelJob(services, connection, ticket, conversation);
    if (conversation.state.turn?.ending?.resumable) terms.from = conversation.state.seq;
  }
}

/** Returns an ending if Temporal will not have the turn finished. */
async function keepQueued(
  services: Services,
  connection: ClusterConnection,
  ticket: JobStream,
  over: AbortSignal,
): Promise<Ending | undefined> {
  const queue = await connection.queue();
  await queue.submit(ticket.id, over);
  for (let ms = FIRST_LOOK_MS; ; ms = Math.min(2 * ms, RAREST_LOOK_MS)) {
    await systemClock.sleep(ms, over);
    if (over.aborted) return undefined;
    void connection.warnIfUnserved();
    const standing = await queue.standingOf(ticket.id);
    if (standing.is === 'stopped') return INTERRUPTED;
    // An overloaded server also gives up on turns whose heartbeats it was too slow to hear. The lease knows better.
    if (standing.is === 'failed' && !(await services.journal.isLeased(ticket.conversation)))
      return failedInService('worker_lost', `No worker process finished it: ${standing.reason}.`);
    if (standing.is === 'lost') await queue.submit(ticket.id, over);
  }
}

/** Waits for the ticket to be closed, and halts it if the sender is interrupted or Temporal gives it up. */
async function closingOf(
  services: Services,
  connection: ClusterConnection,
  ticket: JobStream,
  conversation: Conversation,
  given: StartOptions & { onStart(): void },
): Promise<Closing> {
  const over = new AbortController();
  const waiting = AbortSignal.any([given.signal, over.signal]);
  const attend = answerRemoteRequests(ticket, given, waiting);
  const first = await Promise.race([
    ticket.follow(waiting, async (notes) => {
      await attend(notes);
      if (has(notes, 'started')) given.onStart();
      return closingIn(notes);
    }),
    keepQueued(services, connection, ticket, waiting).catch(failedWith),
  ]).finally(() => over.abort());
  if (first && 'type' in first) return first;

  await cancelJob(services, connection, ticket, conversation);
  const own = closingIn(await ticket.notes());
  const endedByItself = own && !('ending' in own && own.ending.outcome === 'interrupted');
  return endedByItself ? own : { type: 'closed', ending: first ?? INTERRUPTED };
}

export async function sendTurn(
  services: Services,
  connection: ClusterConnection,
  conversation: Conversation,
  request: RunRequest,
  given: StartOptions,
): Promise<{ ended: Promise<Ending> }> {
  const { signal, parentScope, lead } = given;
  // Nothing is recorded unless the task queue can be reached.
  await connection.queue();
  const terms = asStored(serializeTurn(services, conversation, request, given), services.keys);
  const ticket = await ticketFor(services, connection, conversation, terms, lead);
  let onStart = () => {};
  const started = new Promise<void>((resolve) => {
    onStart = resolve;
  });
  const ended = closingOf(services, connection, ticket, conversation, { ...given, onStart }).then(async (closing) => {
    if ('refusal' in closing) throw new LonghaulError(closing.refusal.code, closing.refusal.message);
    await conversation.refresh();
    const byAnother = parentScope && closing.ending.outcome === 'interrupted' && !signal.aborted;
    return byAnother ? cancelled('It was cancelled in Temporal.') : closing.ending;
  });
  if (!parentScope) await Promise.race([started.then(() => conversation.refresh()), ended]);
  return { ended };
}
