// The worker process's end of a ticket: takes the turn's lease, runs it, and closes the ticket or hands it on.
import { codeOf, LonghaulError, messageOf } from '../../core/index.js';
import type { Job } from '../../dispatch/index.js';
import type { Approve } from '../approval.js';
import type { Host } from '../assemble.js';
import { Conversation } from '../conversation.js';
import { whenFree } from '../leases.js';
import { startTurn } from '../run.js';
import { INTERRUPTED } from '../turn.js';
import type { Place } from '../workers/seat.js';
import { haltWorkers } from './halt.js';
import { lineageOf, type Terms, unpack } from './terms.js';
import { type Closing, closingIn, has, Ticket } from './ticket.js';

/** The sender's approver, from here. */
const askingThrough =
  (ticket: Ticket): Approve =>
  async (pending, { signal }) => {
    const to = await ticket.add({ type: 'ask', pending });
    if (to === undefined) return false;
    const reply = await ticket.follow(
      signal,
      (notes) => notes.flatMap(([, note]) => (note.type === 'reply' && note.to === to ? note : []))[0],
      to,
    );
    if (!reply) await ticket.add({ type: 'reply', to });
    if (reply?.failure) throw new LonghaulError(reply.failure.code, reply.failure.message);
    return reply?.decision ?? false;
  };

/** While the process drains, the turn leaves at the first moment at which that costs nothing. */
function placeIn(job: Job, leave: () => void): Place {
  const aside = <T>(wait: () => Promise<T>) => {
    if (job.draining.aborted) leave();
    job.draining.addEventListener('abort', leave);
    return job.aside(wait).finally(() => job.draining.removeEventListener('abort', leave));
  };
  return { parked: aside, stalled: aside, atRest: () => job.draining.aborted && leave() };
}

/** How an earlier process ended the turn, if one did and then died. */
function endingSince({ state }: Conversation, { turn, from, digest, request }: Terms): Closing | undefined {
  const isOthers = state.turns === turn && request.task !== undefined && state.turn?.digest !== digest;
  if (state.turns > turn || isOthers)
    return { type: 'closed', refusal: { code: 'conversation_busy', message: 'Another turn came in between.' } };
  const { ending, endedAt = 0 } = state.turn ?? {};
  return ending && state.turns === turn && endedAt > from ? { type: 'closed', ending } : undefined;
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
    return { type: 'closed', refusal: { code, message: messageOf(error) } };
  }
  // If this cannot be stored, neither can the turn's next step.
  if (!terms.lineage) await ticket.add({ type: 'started' }).catch(() => {});
  return { type: 'closed', ending: await started.ended };
}

/** `overdue` aborts when a drain has lasted too long. Returns how the ticket was closed, or nothing if it stays open. */
export async function receiveTurn(host: Host, job: Job, overdue: AbortSignal): Promise<Closing | 'again' | undefined> {
  const ticket = Ticket.named(host, job.id);
  const terms = await ticket.terms();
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
    // The last holder may be dead, paused, or alive and only out of Temporal's sight.
    const acquire = () => conversation.acquire();
    const waitForLease = () => whenFree(host.journal, ticket.conversation, acquire, job.draining);
    if (job.draining.aborted) return 'again';
    if (
      !(await acquire().then(
        () => true,
        () => job.aside(waitForLease),
      ))
    )
      return 'again';

    const notes = await ticket.notes();
    if (closingIn(notes)) return undefined;
    let closing = endingSince(conversation, terms);
    if (!closing && has(notes, 'halted')) {
      await haltWorkers(host, conversation);
      closing = { type: 'closed', ending: INTERRUPTED };
    }
    closing ??= await run(host, ticket, terms, conversation, { signal: stop.signal, seat: placeIn(job, leave) });
    if (codeOf(conversation.abandoned.reason) === 'handed_on') return 'again';
    conversation.abandoned.throwIfAborted();
    await conversation.release();
    await ticket.add(closing);
    return closing;
  } finally {
    over.abort();
    await conversation.release();
  }
}
