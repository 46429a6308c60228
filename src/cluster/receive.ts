// The worker process's end of a ticket: takes the turn's lease, runs it, and closes the ticket or hands it on.

import type { Place } from '../agent/slot.js';
import { Conversation } from '../conversation/conversation.js';
import { codeOf, LonghaulError, messageOf, untilAborted } from '../core/index.js';
import type { Host } from '../runtime/prepare-turn.js';
import { startTurn } from '../runtime/run.js';
import { askingThrough } from './approvals.js';
import { closingWithoutWork, haltWorkers } from './cancel.js';
import { lineageOf, type Terms, unpack, withSecretsOfTurn } from './job.js';
import { type Closing, has, Ticket } from './job-stream.js';
import type { Job } from './temporal/index.js';

/** While the process drains, the turn leaves at the first moment at which that costs nothing. */
function placeIn(job: Job, leave: () => void): Place {
  const aside = <T>(wait: () => Promise<T>) => {
    const waiting = job.aside(wait);
    void untilAborted(waiting, job.draining).then(
      (ended) => ended || leave(),
      () => {},
    );
    return waiting;
  };
  return { parked: aside, stalled: aside, atRest: () => job.draining.aborted && leave() };
}

async function run(
  own: Host,
  ticket: Ticket,
  terms: Terms,
  conversation: Conversation,
  { signal, seat }: { signal: AbortSignal; seat: Place },
): Promise<Closing> {
  const { digest, approve, turn } = terms;
  const begun = conversation.state.turns === turn;
  let started: Awaited<ReturnType<typeof startTurn>>;
  try {
    const { host, request } = await unpack(own, terms);
    started = await startTurn(host, conversation, begun ? { ...request, task: undefined } : request, {
      digest,
      signal,
      seat,
      approve: approve === 'ask' ? askingThrough(ticket) : approve,
      lineage: lineageOf(host, terms, (relayed) => ticket.add({ type: 'relay', relayed })),
      warnings: conversation.state.seq === terms.from ? terms.warnings : [],
    });
  } catch (error) {
    const code = codeOf(error) ?? 'internal_error';
    if (code.startsWith('journal_')) throw error;
    // An earlier process may have left workers at work.
    await conversation.acquire();
    await haltWorkers(own, conversation);
    return { type: 'closed', refusal: { code, message: messageOf(error) } };
  }
  // If this cannot be stored, neither can the turn's next step.
  if (!terms.lineage) await ticket.add({ type: 'started' }).catch(() => {});
  return { type: 'closed', ending: await started.ended };
}

/**
 * `overdue` aborts when a drain has lasted too long. Returns how the ticket was closed, `again` if it is left to
 * another process, or nothing if it had been closed already.
 */
export async function receiveTurn(own: Host, job: Job, overdue: AbortSignal): Promise<Closing | 'again' | undefined> {
  const terms = await Ticket.named(own, job.id).terms();
  const host = await withSecretsOfTurn(own, terms);
  const ticket = Ticket.named(host, job.id);
  const conversation = await Conversation.load(host, terms.info);
  const [stop, over] = [new AbortController(), new AbortController()];
  const leave = () => conversation.abandon(new LonghaulError('handed_on', 'The turn moves to another process.'));
  const whileAtWork = { signal: over.signal };
  conversation.abandoned.addEventListener('abort', () => stop.abort(), whileAtWork);
  overdue.addEventListener('abort', leave, whileAtWork);
  job.cancelled.addEventListener('abort', () => void ticket.add({ type: 'halted' }).catch(leave), whileAtWork);
  ticket
    .follow(over.signal, (notes) => has(notes, 'halted') || has(notes, 'closed') || undefined)
    .then(() => stop.abort(), leave);

  try {
    if (job.draining.aborted) return 'again';
    // Only a wait for the lease gives up the slot.
    const isHeld =
      (await ticket.acquire(conversation, AbortSignal.abort())) ??
      (await job.aside(() => ticket.acquire(conversation, job.draining)));
    if (!isHeld) return isHeld === undefined ? 'again' : undefined;

    const closing =
      (await closingWithoutWork(host, ticket, terms, conversation)) ??
      (await run(host, ticket, terms, conversation, { signal: stop.signal, seat: placeIn(job, leave) }));
    conversation.abandoned.throwIfAborted();
    await conversation.release();
    await ticket.add(closing);
    return closing;
  } catch (error) {
    if (codeOf(conversation.abandoned.reason) === 'handed_on') return 'again';
    throw error;
  } finally {
    over.abort();
    await conversation.release();
  }
}
