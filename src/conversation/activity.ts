// Tells from the journal alone whether a conversation is being worked on, so that any process can ask.
import { AUXILIARY, type Journal } from '../journal/index.js';

/** The stream in which a cluster records the conversation's turns that were sent to other processes. */
export const jobStreamOf = (conversation: string): string => `${AUXILIARY}tickets-${conversation}`;

/** Returns the number of the conversation's open job, if it has one. Only a shared journal has jobs. */
export async function findOpenJob(journal: Journal, conversation: string): Promise<number | undefined> {
  const last = journal.shared ? await journal.last(jobStreamOf(conversation)) : undefined;
  if (last?.event.type !== 'shelved') return undefined;
  const { type, ticket } = last.event.value as { type: string; ticket: number };
  return type === 'closed' ? undefined : ticket;
}

/** Whether some process is working on the conversation, or is about to take it up. */
export async function isActive(journal: Journal, conversation: string): Promise<boolean> {
  return (await journal.isLeased(conversation)) || (await findOpenJob(journal, conversation)) !== undefined;
}
