// Reads from the journal which tools an attempt's agent and all its workers called.

import { DEFAULT_NAMESPACE } from '../../agent/index.js';
import { hashJson } from '../../core/index.js';
import { type DeniedCall, entriesOf, type Journal } from '../../journal/index.js';

export interface Calls {
  denied: DeniedCall[];
  /** The tools that were called and not denied. */
  used: Set<string>;
}

export async function readCalls(journal: Journal, conversation: string): Promise<Calls> {
  const denied: DeniedCall[] = [];
  const used = new Set<string>();
  const made = new Set<string>();
  const conversations = [conversation];
  for (const id of conversations) {
    for await (const { event } of entriesOf(journal, id)) {
      if (event.type === 'call_started') made.add(hashJson([event.name, event.input]));
      if (event.type !== 'call_finished') continue;
      if (event.result.denied) denied.push(event.result.denied);
      else used.add(event.name);
    }
    const workers = await journal.list(DEFAULT_NAMESPACE, { parent: id });
    conversations.push(...workers.map((worker) => worker.id).sort());
  }
  // In code mode, a call that needs approval is denied, and the model is told to make it directly. If that direct call
  // then ran, the denial does not count.
  const stands = ({ by, tool, input }: DeniedCall) => by !== 'program' || !made.has(hashJson([tool, input]));
  return { denied: denied.filter(stands), used };
}
