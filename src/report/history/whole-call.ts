import { parseCallId } from '../../context/index.js';
import { clip, LonghaulError } from '../../core/index.js';
import { callsOf, entriesOf, type Journal, type JsonObject } from '../../journal/index.js';
import { describeInput } from './read.js';

/** The result is returned as the tool gave it, before it was bounded, shortened or folded. */
export async function readWholeCall(journal: Journal, conversation: string, id: string): Promise<string> {
  // A call is named after the entry of its reply, and a program's call after the call that ran the program.
  // A fork's entries are numbered on from its lead's.
  const { seq: replyNumber = 0, index = 0 } = parseCallId(id.split('/')[0] ?? '') ?? {};
  const [first] = await journal.read(conversation, 0, 1);
  const reply = replyNumber - (first?.event.type === 'forked' ? first.event.base : 0);
  let call: { name: string; input: JsonObject } | undefined;
  const withResult = (name: string, text: string) => `${name}\n${describeInput(call?.input ?? {})}\n\n${text}`;

  for await (const { seq, event } of reply > 0 ? entriesOf(journal, conversation, reply - 1) : []) {
    if (event.type === 'replied' && seq !== reply) break;
    if (event.type === 'replied' && !id.includes('/')) call = callsOf(event.parts)[index];
    if (event.type === 'call_started' && event.id === id) call ??= event;
    if (event.type !== 'call_finished' || event.id !== id) continue;
    const { blob, text } = event.result;
    return withResult(event.name, blob ? await journal.getBlob(conversation, blob) : text);
  }
  if (call) return withResult(call.name, '[no result is recorded]');
  throw new LonghaulError(
    'no_call',
    `Run ${conversation} has no call ${clip(id, 80)}. See: longhaul show ${conversation}`,
  );
}
