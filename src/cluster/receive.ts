// The worker process's side of a job: takes the conversation's lease, runs the turn, and closes the job or hands it on.

import type { Services, Slot, StartedTurn, StartTurn } from '../agent/index.js';
import { Conversation } from '../conversation/index.js';
import { codeOf, LonghaulError, messageOf, untilAborted } from '../core/index.js';
import { stopWorkers } from '../workers/index.js';
import { remoteApprover } from './approvals.js';
import { closingWithoutWork } from './cancel.js';
import { deserializeScope, deserializeTurn, type TurnJob, withSecretsOfTurn } from './job.js';
import { type Closing, hasEvent, JobStream } from './job-stream.js';
import type { QueueTask } from './temporal/serve.js';

/** Returns the turn's slot. While the process drains, the slot hands the turn on as soon as that would lose no work. */
function slotForTask(task: QueueTask, leave: () => void): Slot {
  const withoutSlot = <T>(wait: () => Promise<T>) => {
    const waiting = task.withoutSlot(wait);
    void untilAborted(waiting, task.draining).then(
      (ended) => ended || leave(),
      () => {},
    );
    return waiting;
  };
  return { parked: withoutSlot, stalled: withoutSlot, atRest: () => task.draining.aborted && leave() };
}

async function run(
  own: Services,
  startHere: StartTurn,
  stream: JobStream,
  job: TurnJob,
  conversation: Conversation,
  { signal, slot }: { signal: AbortSignal; slot: Slot },
): Promise<Closing> {
  const { digest, approve, turn } = job;
  const begun = conversation.state.turns === turn;
  let started: StartedTurn;
  try {
    const { services, request } = await deserializeTurn(own, job);
    started = await startHere(services, conversation, begun ? { ...request, task: undefined } : request, {
      digest,
      signal,
      slot,
      approve: approve === 'ask' ? remoteApprover(stream) : approve,
      parentScope: deserializeScope(services, job, (relayed) => stream.add({ type: 'relay', relayed })),
      warnings: conversation.state.seq === job.from ? job.warnings : [],
    });
  } catch (error) {
    const code = codeOf(error) ?? 'internal_error';
    if (code.startsWith('journal_')) throw error;
    // An earlier process may have left workers at work.
    await conversation.acquire();
    await stopWorkers(own, conversation);
    return { type: 'closed', refusal: { code, message: messageOf(error) } };
  }
  // A failure here is ignored, because the turn's next write will meet the same fault.
  if (!job.parentScope) await stream.add({ type: 'started' }).catch(() => {});
  return { type: 'closed', ending: await started.ended };
}

/**
 * `overdue` aborts when a drain has lasted too long. Returns the event that closed the job, `again` if the job is left
 * to another process, or undefined if it was already closed.
 */
export async function receiveTurn(
  own: Services,
  startHere: StartTurn,
  task: QueueTask,
  overdue: AbortSignal,
): Promise<Closing | 'again' | undefined> {
  const job = await JobStream.fromId(own, task.id).readJob();
  const services = await withSecretsOfTurn(own, job);
  const stream = JobStream.fromId(services, task.id);
  const conversation = await Conversation.load(services, job.info);
  const [stop, done] = [new AbortController(), new AbortController()];
  const leave = () => conversation.abandon(new LonghaulError('handed_on', 'The turn moves to another process.'));
  const untilDone = { signal: done.signal };
  conversation.abandoned.addEventListener('abort', () => stop.abort(), untilDone);
  overdue.addEventListener('abort', leave, untilDone);
  task.cancelled.addEventListener('abort', () => void stream.add({ type: 'halted' }).catch(leave), untilDone);
  stream
    .follow(done.signal, (events) => hasEvent(events, 'halted') || hasEvent(events, 'closed') || undefined)
    .then(() => stop.abort(), leave);

  try {
    if (task.draining.aborted) return 'again';
    // The first try does not wait, so the slot is given up only if another process holds the lease.
    const isHeld =
      (await stream.acquire(conversation, AbortSignal.abort())) ??
      (await task.withoutSlot(() => stream.acquire(conversation, task.draining)));
    if (!isHeld) return isHeld === undefined ? 'again' : undefined;

    const closing =
      (await closingWithoutWork(services, stream, job, conversation)) ??
      (await run(services, startHere, stream, job, conversation, {
        signal: stop.signal,
        slot: slotForTask(task, leave),
      }));
    conversation.abandoned.throwIfAborted();
    await conversation.release();
    await stream.add(closing);
    return closing;
  } catch (error) {
    if (codeOf(conversation.abandoned.reason) === 'handed_on') return 'again';
    throw error;
  } finally {
    done.abort();
    await conversation.release();
  }
}
