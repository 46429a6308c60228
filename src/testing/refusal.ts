import { z } from 'zod';
import type { Message, Part } from './prompt.js';

/** A request that is answered with HTTP 400. */
export class Refusal extends Error {}

export function parseBody<T>(schema: z.ZodType<T>, body: unknown): T {
  const parsed = schema.safeParse(body);
  if (!parsed.success) throw new Refusal(`malformed request: ${z.prettifyError(parsed.error)}`);
  if (!isWellFormed(body)) throw new Refusal('the request body is not valid JSON: lone surrogate in a string');
  return parsed.data;
}

function isWellFormed(value: unknown): boolean {
  if (typeof value === 'string') return value.isWellFormed();
  return typeof value !== 'object' || value === null || Object.values(value).every(isWellFormed);
}

export function requireStream(streamed: boolean | null | undefined): void {
  if (!streamed) throw new Refusal('the simulated provider answers only streamed requests and keep-alives');
}

/** Checks the rules that apply in every dialect. */
export function checkConversation(messages: Message[], parts: Part[]): void {
  const empty = messages.findIndex(({ content }) => content.length === 0);
  if (empty >= 0) throw new Refusal(`message ${empty} must have non-empty content`);
  if (parts.some(({ kind, text }) => kind === 'text' && !text.trim())) {
    throw new Refusal('text content blocks must be non-empty');
  }
  checkPairing(parts);
  if (messages.at(-1)?.role === 'assistant' || !messages.some(({ role }) => role === 'user')) {
    throw new Refusal('the conversation must end with a user message');
  }
}

/** Checks Claude's rule for call ids, which applies on every host. */
export function requirePlainCallIds(parts: Part[]): void {
  for (const part of parts) {
    if (part.kind === 'call' && !/^[a-zA-Z0-9_-]+$/.test(part.id))
      throw new Refusal(`tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$': ${part.id}`);
  }
}

/** Every call is answered once, straight after the reply that made it and before anything else. */
function checkPairing(parts: Part[]): void {
  const used = new Set<string>();
  const open = new Set<string>();
  const requireAnswered = () => {
    if (open.size) throw new Refusal(`tool call without its result: ${[...open].join(', ')}`);
  };
  for (const [index, part] of parts.entries()) {
    if (part.kind === 'result') {
      if (!open.delete(part.id)) throw new Refusal(`tool result without its call: ${part.id}`);
      continue;
    }
    if (part.role !== 'assistant' || parts[index - 1]?.role !== 'assistant') requireAnswered();
    if (part.kind !== 'call') continue;
    if (used.has(part.id)) throw new Refusal(`duplicate tool call id: ${part.id}`);
    used.add(part.id);
    open.add(part.id);
  }
  requireAnswered();
}
