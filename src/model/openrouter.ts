// What OpenRouter needs beyond plain chat completions.
import type { MetadataExtractor } from '@ai-sdk/openai-compatible';
import { field, isRecord } from '../core/index.js';
import type { JsonObject } from '../journal/index.js';

const STREAMED_FIELD: Record<string, string | undefined> = { 'reasoning.text': 'text', 'reasoning.summary': 'summary' };

function addFragment(details: Record<string, unknown>[], fragment: Record<string, unknown>): void {
  const last = details.at(-1);
  const name = STREAMED_FIELD[String(fragment.type)];
  if (!last || !name || last.type !== fragment.type || last.index !== fragment.index) {
    details.push({ ...fragment });
    return;
  }
  const text = [last[name], fragment[name]].join('');
  for (const [key, value] of Object.entries(fragment)) last[key] ||= value;
  last[name] = text;
}

/** Signed reasoning arrives in fragments of `reasoning_details`, and must go back whole. */
export const reasoningDetails: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    const details: JsonObject[] = [];
    return {
      processChunk(chunk) {
        const fragments = field(chunk, 'choices', 0, 'delta', 'reasoning_details');
        if (Array.isArray(fragments)) for (const fragment of fragments.filter(isRecord)) addFragment(details, fragment);
      },
      buildMetadata: () => (details.length ? { openaiCompatible: { reasoning_details: details } } : undefined),
    };
  },
};

/**
 * Moves cache marks into content blocks, where OpenRouter reads them. The SDK puts a plain-text message's mark on the
 * message itself.
 */
export function marksIntoBlocks(body: Record<string, unknown>): Record<string, unknown> {
  const messages = (body.messages as Record<string, unknown>[]).map(({ cache_control, ...message }) =>
    cache_control ? { ...message, content: [{ type: 'text', text: message.content, cache_control }] } : message,
  );
  return { ...body, messages };
}
