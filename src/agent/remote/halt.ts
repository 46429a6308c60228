// Stops a turn wherever it is: at work, in the queue, or left by a process that died.
import type { Host } from '../assemble.js';
import { Conversation } from '../conversation.js';
import { whenFree } from '../leases.js';
import { INTERRUPTED } from '../turn.js';
import { Ticket } from './ticket.js';

/** Returns once no process works on the conversation or beneath it, nor will. */
export async function halt(host: Host, conversation: Conversation): Promise<void> {
  const { journal, cluster } = host;
  const { id } = conversation.info;
  const ticket = await Ticket.openIn(host, id);
  if (!ticket || !(await ticket.add({ type: 'halted' }))) return;
  // The note is the decision, so a server that is away only means that a worker will take the ticket up and drop it.
  cluster?.cancel(ticket.id);
  await whenFree(journal, id, () => conversation.acquire());
  try {
    await haltWorkers(host, conversation);
    await ticket.add({ type: 'closed', ending: INTERRUPTED });
  } finally {
    await conversation.release();
  }
}

export async function haltWorkers(host: Host, lead: Conversation): Promise<void> {
  await Promise.all(Object.keys(lead.state.workers).map(async (id) => halt(host, await lead.worker(id))));
}
