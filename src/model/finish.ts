// Works out why a reply ended. A reply is accepted only if its finish reason is a known one.
import type { LanguageModelV3FinishReason } from '@ai-sdk/provider';
import { clip, field } from '../core/index.js';
import type { Finish } from '../journal/index.js';

/** `calls` is a reply that stopped so that its tool calls can run. */
type Meaning = Finish | 'calls';

/**
 * The finish reasons, by meaning. Gateways often pass on the upstream server's own word. If a stream gives several
 * reasons, the one that comes first in this list counts.
 */
const REASONS: [Meaning, string[]][] = [
  [
    'refusal',
    [
      'content_filter',
      'content_filtered',
      'refusal',
      'safety',
      'sensitive',
      'recitation',
      'prohibited_content',
      'guardrail_intervened',
    ],
  ],
  ['length', ['length', 'max_tokens', 'max_output_tokens', 'model_length', 'model_context_window_exceeded']],
  ['paused', ['pause_turn']],
  ['calls', ['tool_calls', 'tool_call', 'tool_use', 'function_call']],
  ['stop', ['stop', 'eos', 'eos_token', 'end', 'end_turn', 'stop_sequence', 'complete', 'completed']],
];

const UNIFIED: Partial<Record<LanguageModelV3FinishReason['unified'], string>> = {
  stop: 'stop',
  'tool-calls': 'tool_calls',
  length: 'length',
  'content-filter': 'content_filter',
};

/**
 * Matches the reasons with which an upstream server says that it broke off. The bad reasons are listed because servers
 * have too many words for a normal end.
 */
const BROKE_OFF =
  /error|fail|malformed|abort|cancel|time_?out|incomplete|insufficient|unexpected|too_many|missing|block|^(other|language|spii)$|^image_/i;

const meaningOf = (reason: string) => REASONS.find(([, words]) => words.includes(reason.toLowerCase()))?.[0];
const isKnown = (reason: string) => meaningOf(reason) !== undefined;
const isGoodEnd = (reason: string) => meaningOf(reason) === 'stop' || meaningOf(reason) === 'calls';

/** Some servers write an absent reason as an empty string, or as the word "null". */
const isGiven = (reason: unknown): reason is string => typeof reason === 'string' && !['', 'null'].includes(reason);

/**
 * Reads the finish reason from one raw event of a stream. The SDKs are not enough: they keep only the last reason of a
 * chat stream, and treat any OpenAI response as complete unless it names a reason.
 */
export function eventFinishReason(event: unknown): string | undefined {
  const reason = field(event, 'choices', 0, 'finish_reason');
  // OpenRouter often reports a normal end for a failed reply, but gives the upstream server's reason beside it.
  const native = field(event, 'choices', 0, 'native_finish_reason');
  const nativeIsBad = isGiven(native) && (isKnown(native) ? !isGoodEnd(native) : BROKE_OFF.test(native));
  if (isGiven(reason)) return nativeIsBad && isGoodEnd(reason) ? native : reason;
  const states = [field(event, 'type'), `response.${String(field(event, 'response', 'status'))}`];
  if (states.includes('response.failed')) return 'failed';
  if (states.includes('response.cancelled')) return 'cancelled';
  if (!states.includes('response.incomplete')) return undefined;
  const detail = field(event, 'response', 'incomplete_details', 'reason');
  return isGiven(detail) ? detail : 'incomplete';
}

/** Reads the error from one raw event of a stream. The SDKs overlook an error that comes with a choice. */
export const eventError = (event: unknown): unknown =>
  [field(event, 'choices', 0, 'error'), field(event, 'error')].find(
    (error) => isGiven(error) || field(error, 'message') || field(error, 'code'),
  );

/** Reads the finish reason that the SDK reports. The SDK's interpretation is trusted for words that only it knows. */
export function sdkFinishReason({ unified, raw }: LanguageModelV3FinishReason): string | undefined {
  if (raw === 'pause_turn') return raw;
  if (unified === 'error') return isGiven(raw) && !isKnown(raw) ? raw : 'error';
  return UNIFIED[unified] ?? (isGiven(raw) ? raw : undefined);
}

/**
 * Returns how the reply ended, or why it cannot be accepted. `calls` counts the tool calls that were begun, and those
 * that arrived whole.
 */
export function classifyFinish(
  reasons: readonly string[],
  calls: { begun: number; whole: number },
): { finish: Finish } | { fault: string } {
  const unknown = reasons.find((reason) => !isKnown(reason));
  if (unknown) return { fault: `The provider ended the reply early, with the reason "${clip(unknown, 100)}".` };
  const [meaning] = REASONS.find(([, words]) => reasons.some((reason) => words.includes(reason.toLowerCase()))) ?? [];
  if (!meaning) return { fault: 'The stream ended before the reply did: it gave no finish reason.' };
  if (meaning !== 'calls' && meaning !== 'stop') return { finish: meaning };
  if (calls.whole < Math.max(calls.begun, Number(meaning === 'calls')))
    return { fault: 'The provider announced a tool call, but did not send it.' };
  return { finish: 'stop' };
}
