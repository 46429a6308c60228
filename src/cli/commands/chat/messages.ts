// From what the user sends to what the model gets, also while a turn is going on.

import type { Entry } from '../../terminal/editor.js';
import { dim, fit, plain } from '../../terminal/style.js';
import { filesMentioned } from './attachments.js';
import { withAttachments } from './chat.prompt.js';
import type { Session } from './session.js';

/** A prompt may well start with a path, such as /etc/hosts. */
export const SLASH_COMMAND = /^\/([\w-]*)(?:\s+(.*))?$/s;

const isPrompt = ({ typed }: Entry) => !typed.startsWith('!') && !SLASH_COMMAND.test(typed);

/** The prompt for what the user sent, with the files that it mentions. A large paste mentions none. */
export async function promptFor({ workspace, console }: Session, { typed, text }: Entry): Promise<string> {
  const mentions = await filesMentioned(typed, workspace);
  if (mentions.length) console.print(mentions.map(({ report }) => dim(fit(`  └ ${plain(report)}`, console.width))));
  return withAttachments(
    text,
    mentions.flatMap(({ block }) => block ?? []),
  );
}

/** Hands the running turn the prompts that wait, up to the first command: what follows one may rest on it. */
export function sendQueued(session: Session): void {
  const { running, queue } = session;
  for (let entry; running && (entry = queue[0]) && isPrompt(entry); queue.shift()) {
    const [prompt, earlier] = [promptFor(session, entry), running.sent.at(-1)?.id];
    // One that cannot be posted is never struck off, and so becomes the next prompt.
    const id = Promise.all([prompt, earlier])
      .then(([text]) => running.run.send((message.text = text)))
      .catch(() => undefined);
    const message: (typeof running.sent)[number] = { id, text: entry.text };
    running.sent.push(message);
  }
}

export async function strikeDelivered({ running }: Session, delivered: readonly { id: number }[]): Promise<void> {
  if (!running) return;
  const ids = await Promise.all(running.sent.map(({ id }) => id));
  running.sent = running.sent.filter((_, index) => !delivered.some(({ id }) => id === ids[index]));
}
