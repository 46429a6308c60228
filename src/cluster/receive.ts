// The worker process's end of a ticket: takes the turn's lease, runs it, and closes the ticket or hands it on.

import type { Services, Slot, StartedTurn, StartTurn } from '../agent/index.js';
import { Conversation } from '../conversation/index.js';
import { codeOf, LonghaulError, messageOf, untilAborted } from '../core/index.js';
import { stopWorkers } from '../workers/index.js';
import { askingThrough } from './approvals.js';
import { closingWithoutWork } from './cancel.js';
import { deserializeScope, deserializeTurn, type TurnJob, withSecretsOfTurn } from './job.js';
import { type Closing, has, JobStream } from './job-stream.js';
import type { QueueTask } from './temporal/serve.js';

/** While the process drains, the turn leaves at the first moment at which that costs nothing. */
function placeIn(job: QueueTask, leave: () => void): Slot {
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
  own: Services,
  startHere: StartTurn,
  ticket: JobStream,
  terms: TurnJob,
  conversation: Conversation,
  { signal, slot }: { signal: AbortSignal; slot: Slot },
): Promise<Closing> {
  const { digest, approve, turn } = terms;
  const begun = conversation.state.turns === turn;
  let started: StartedTurn;
  try {
    const { services, request } = await deserializeTurn(own, terms);
    started = await startHere(services, conversation, begun ? { ...request, task: undefined } : request, {
      digest,
      signal,
      slot,
      approve: approve === 'ask' ? askingThrough(ticket) : approve,
      parentScope: deserializeScope(services, terms, (relayed) => ticket.add({ type: 'relay', relayed })),
      warnings: conversation.state.seq === terms.from ? terms.warnings : [],
    });
  } catch (error) {
    const code = codeOf(error) ?? 'internal_error';
    if (code.startsWith('journal_')) throw error;
    // An earlier process may have left workers at work.
    await conversation.acquire();
    await stopWorkers(own, conversation);
    return { type: 'closed', refusal: { code, message: messageOf(error) } };
  }
  // If this cannot be stored, neither can the turn's next step.
  if (!terms.parentScope) await ticket.add({ type: 'started' }).catch(() => {});
  return { type: 'closed', ending: await started.ended };
}

/**
 * `overdue` aborts when a drain has lasted too long. Returns how the ticket was closed, `again` if it is left to
 * another process, or nothing if it had been closed already.
 */
export async function receiveTurn(
  own: Services,
  startHere: StartTurn,
  job: QueueTask,
  overdue: AbortSignal,
): Promise<Closing | 'again' | undefined> {
  const terms = await JobStream.named(own, job.id).terms();
  const services = await withSecretsOfTurn(own, terms);
  const ticket = JobStream.named(services, job.id);
  const conversation = await Conversation.load(services, terms.info);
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
      (await closingWithoutWork(services, ticket, terms, conversation)) ??
      (await run(services, startHere, ticket, terms, conversation, { signal: stop.signal, slot: placeIn(job, leave) }));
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
