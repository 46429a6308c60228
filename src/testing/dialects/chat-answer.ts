import { newId, type Reply, splitDeltas, type Usage } from '../script.js';
import { type Answer, dataEvent, SERVER_ERROR, sign } from './dialect.js';

const FINISH_REASONS = { stop: 'stop', calls: 'tool_calls', length: 'length', refusal: 'content_filter' };

/** OpenRouter names its models `vendor/model`. */
export const isOpenRouter = (model: string): boolean => model.includes('/');

export function streamedAnswer(model: string, reply: Reply, usage: Usage | undefined): Answer {
  const head = { id: newId('chatcmpl'), object: 'chat.completion.chunk', created: 0, model };
  const choices = (delta: object, reason: string | null = null) => [{ index: 0, delta, finish_reason: reason }];
  const deltas = [
    { role: 'assistant', content: '' },
    ...reasoningDeltas(model, reply.reasoning),
    ...splitDeltas(reply.text).map((content) => ({ content })),
    ...reply.calls.flatMap(({ id, name, json }, index) => [
      { tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] },
      ...splitDeltas(json).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  const lastChoices = isOpenRouter(model) ? choices({ content: '' }) : [];
  return {
    content: deltas.map((delta) => dataEvent({ ...head, choices: choices(delta) })),
    ending: [
      dataEvent({ ...head, choices: choices({}, FINISH_REASONS[reply.finish]) }),
      ...(usage ? [dataEvent({ ...head, choices: lastChoices, usage: wireUsage(usage) })] : []),
      'data: [DONE]\n\n',
    ],
    errorEvent: dataEvent(SERVER_ERROR),
    reported: usage,
  };
}

/** OpenRouter sends one detail in fragments that share an index, with the signature alone in the last. */
function reasoningDeltas(model: string, reasoning: string | undefined): object[] {
  if (reasoning === undefined) return [];
  if (!isOpenRouter(model)) return splitDeltas(reasoning).map((text) => ({ reasoning_content: text }));
  const detail = { type: 'reasoning.text', format: 'anthropic-claude-v1', index: 0 };
  return [
    ...splitDeltas(reasoning).map((text) => ({ reasoning: text, reasoning_details: [{ ...detail, text }] })),
    { reasoning_details: [{ ...detail, signature: sign(newId('rd'), reasoning) }] },
  ];
}

function wireUsage(usage: Usage): object {
  return {
    prompt_tokens: usage.inputTokens,
    prompt_tokens_details: { cached_tokens: usage.cacheReadTokens, cache_write_tokens: usage.cacheWriteTokens },
    completion_tokens: usage.outputTokens,
    total_tokens: usage.inputTokens + usage.outputTokens,
  };
}
