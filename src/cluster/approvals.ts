// Carries a remote turn's requests for approval to the sender, which has the approver, and carries the replies back.
// Both travel through the job stream.

import { type Approve, NO_APPROVER, type PendingApproval, type StartOptions, toDecision } from '../agent/index.js';
import { codeOf, LonghaulError, messageOf } from '../core/index.js';
import type { JobEvent, JobEvents, JobStream } from './job-stream.js';

/** Returns the approver for the worker process. It forwards each request to the sender's approver. */
export const remoteApprover =
  (stream: JobStream): Approve =>
  async (pending, { signal }) => {
    const to = await stream.add({ type: 'ask', pending });
    if (to === undefined) return false;
    const reply = await stream.follow(
      signal,
      (events) => events.flatMap(([, event]) => (event.type === 'reply' && event.to === to ? event : []))[0],
      to,
    );
    if (!reply) await stream.add({ type: 'reply', to });
    if (reply?.failure) throw new LonghaulError(reply.failure.code, reply.failure.message);
    return reply?.decision ?? false;
  };

/**
 * Returns the sender's handler of job events. It answers approvals and records relayed events, as if the turn ran here.
 */
export function answerRemoteRequests(stream: JobStream, { approve, parentScope }: StartOptions, done: AbortSignal) {
  const asked = new Map<number, { id: string; withdraw: AbortController }>();

  async function answer(to: number, pending: PendingApproval): Promise<void> {
    // A process that takes the turn over asks again.
    for (const earlier of asked.values()) if (earlier.id === pending.id) earlier.withdraw.abort();
    const withdraw = new AbortController();
    asked.set(to, { id: pending.id, withdraw });
    const signal = AbortSignal.any([done, withdraw.signal]);
    const reply: JobEvent = { type: 'reply', to };
    try {
      reply.decision = typeof approve === 'function' ? toDecision(await approve(pending, { signal })) : NO_APPROVER;
    } catch (error) {
      reply.failure = { code: codeOf(error) ?? 'approver_failed', message: messageOf(error) };
    }
    asked.delete(to);
    if (!signal.aborted) await stream.add(reply);
  }

  return async (events: JobEvents) => {
    const replied = new Set(events.flatMap(([, event]) => (event.type === 'reply' ? event.to : [])));
    for (const number of replied) asked.get(number)?.withdraw.abort();
    for (const [number, event] of events) {
      if (replied.has(number)) continue;
      // If the reply cannot be stored, the code that follows the job stream meets the same fault and reports it.
      if (event.type === 'ask') answer(number, event.pending).catch(() => {});
      if (event.type !== 'relay') continue;
      await parentScope?.runScope.relay(event.relayed);
      await stream.add({ type: 'reply', to: number });
    }
  };
}
