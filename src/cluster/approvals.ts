// A turn's questions go up its ticket to the process that has the approver, and the replies come down it.

import { type Approve, decisionOf, NOBODY, type PendingApproval, type StartOptions } from '../agent/index.js';
import { codeOf, LonghaulError, messageOf } from '../core/index.js';
import type { JobEvent, JobEvents, JobStream } from './job-stream.js';

/** The sender's approver, as the worker process has it. */
export const askingThrough =
  (ticket: JobStream): Approve =>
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

/** At the sender's end: answers what comes up, as if the turn ran here. */
export function answerRemoteRequests(ticket: JobStream, { approve, parentScope }: StartOptions, over: AbortSignal) {
  const asked = new Map<number, { id: string; withdraw: AbortController }>();

  async function answer(to: number, pending: PendingApproval): Promise<void> {
    // A process that takes the turn over asks again.
    for (const earlier of asked.values()) if (earlier.id === pending.id) earlier.withdraw.abort();
    const withdraw = new AbortController();
    asked.set(to, { id: pending.id, withdraw });
    const signal = AbortSignal.any([over, withdraw.signal]);
    const reply: JobEvent = { type: 'reply', to };
    try {
      reply.decision = typeof approve === 'function' ? decisionOf(await approve(pending, { signal })) : NOBODY;
    } catch (error) {
      reply.failure = { code: codeOf(error) ?? 'approver_failed', message: messageOf(error) };
    }
    asked.delete(to);
    if (!signal.aborted) await ticket.add(reply);
  }

  return async (notes: JobEvents) => {
    const replied = new Set(notes.flatMap(([, note]) => (note.type === 'reply' ? note.to : [])));
    for (const number of replied) asked.get(number)?.withdraw.abort();
    for (const [number, note] of notes) {
      if (replied.has(number)) continue;
      // If the reply cannot be stored, following the ticket meets the same fault.
      if (note.type === 'ask') answer(number, note.pending).catch(() => {});
      if (note.type !== 'relay') continue;
      await parentScope?.runScope.relay(note.relayed);
      await ticket.add({ type: 'reply', to: number });
    }
  };
}
