// Renders a conversation's stream as text, for another agent to read.
import { cutToFit } from '../context/index.js';
import { describeResult } from '../conversation/index.js';
import { type Entry, entriesOf, type Journal, type JournalEvent, textOf } from '../journal/index.js';
import { describeEnding } from './describe.js';

const MAX_RESULT_CHARS = 2000;

/** Returns undefined for an event that is only bookkeeping. */
function transcriptLine(event: JournalEvent): string | undefined {
  const short = (text: string) => cutToFit(text, MAX_RESULT_CHARS, undefined);
  switch (event.type) {
    case 'turn_started':
      return `Task: ${event.task}`;
    case 'replied':
      return textOf(event.parts).trim() ? `Said: ${textOf(event.parts)}` : undefined;
    case 'call_started':
      return `Called ${event.name} ${short(JSON.stringify(event.input))}`;
    case 'call_finished':
      return describeResult(event, short(event.result.text));
    case 'delivered':
      return event.messages.map(({ text }) => `Was told: ${text}`).join('\n') || undefined;
    case 'approval_requested':
      return `Asked the user: ${event.request.question}`;
    case 'request_failed':
      return `A request failed: ${event.message}`;
    case 'checked':
      return event.passed ? 'The check passed.' : short(event.text);
    case 'worker_settled':
      return `Its worker ${event.worker} (${event.key}) ${describeEnding(event.summary.ending)}.`;
    case 'turn_finished':
      return `Ended: ${describeEnding(event.ending)}. ${event.ending.error?.message ?? ''}`.trim();
    default:
      return undefined;
  }
}

export async function* readTranscript(
  journal: Journal,
  conversation: string,
  after = 0,
): AsyncGenerator<Pick<Entry, 'seq'> & { line: string }> {
  for await (const { seq, event } of entriesOf(journal, conversation, after)) {
    const line = transcriptLine(event);
    if (line) yield { seq, line };
  }
}
