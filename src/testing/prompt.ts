import { createHash } from 'node:crypto';

export const CHARS_PER_TOKEN = 3;
const TOKENS_PER_BLOCK = 8;

/** A cache breakpoint, by lifetime: Anthropic's 5m and 1h, or OpenAI's 30m and 12h. */
export type Mark = 'short' | 'long';

export type Content = {
  /** The text that is counted as tokens. */
  text: string;
  /** Anything besides the text that makes a cache treat this block as different. */
  variant?: string;
  mark?: Mark;
} & (
  | { kind: 'text' | 'image' | 'other' }
  | { kind: 'tool'; name: string }
  | { kind: 'reasoning'; signature: string }
  | { kind: 'call'; id: string; name: string; input: unknown }
  | { kind: 'result'; id: string; output: string; isError: boolean; images: number }
);

/** `setup` is the tool definitions and the opening system text; `system` is system text that comes later. */
export type Role = 'setup' | 'system' | 'user' | 'assistant';

/** One block of a prompt, independent of any dialect. `message` is the index of the wire message that held it. */
export type Part = Content & { role: Role; message: number };

export interface Message {
  role: Exclude<Role, 'setup'>;
  content: Content[];
}

/** The `message` of a part that came from outside the message list. */
export const NO_MESSAGE = -1;

/** Lays a request out in the order in which a model reads it. */
export function flatten(setup: Content[], messages: Message[]): Part[] {
  const opening = messages.findIndex(({ role }) => role !== 'system');
  return [
    ...setup.map((content): Part => ({ ...content, role: 'setup', message: NO_MESSAGE })),
    ...messages.flatMap(({ role, content }, message) =>
      content.map((block): Part => ({ ...block, role: message < opening ? 'setup' : role, message })),
    ),
  ];
}

export function toolContent(name: string, description: string | null | undefined, schema: unknown): Content {
  return { kind: 'tool', name, text: name + (description ?? '') + (JSON.stringify(schema) ?? '') };
}

export function callContent(id: string, name: string, input: unknown): Content {
  return { kind: 'call', id, name, input, text: name + (JSON.stringify(input) ?? '') };
}

/** A result carries the last mark found inside it. */
export function resultContent(id: string, inner: Content[], isError = false): Content {
  const words = inner.filter(({ kind }) => kind === 'text');
  return {
    kind: 'result',
    id,
    isError,
    text: inner.map(({ text }) => text).join('\n'),
    output: words.map(({ text }) => text).join('\n'),
    images: inner.filter(({ kind }) => kind === 'image').length,
    mark: inner.findLast(({ mark }) => mark)?.mark,
  };
}

export function parseOrKeep(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return json;
  }
}

export const countTokens = (text: string): number => Math.ceil(text.length / CHARS_PER_TOKEN);

export const tokensOf = (part: Part): number =>
  countTokens(part.text) + (part.kind === 'reasoning' ? 0 : TOKENS_PER_BLOCK);

export const sizeOf = (parts: Part[]): number => parts.reduce((sum, part) => sum + tokensOf(part), 0);

/** Returns everything that identifies a part except its text. Marks are left out, since moving one changes nothing. */
export function partHeader(part: Part): string {
  const id = 'id' in part ? part.id : 'signature' in part ? part.signature : '';
  return [part.role, part.kind, id, part.kind === 'result' && part.isError, part.variant].join('\0');
}

export const partKey = (part: Part): string => `${partHeader(part)}\0${part.text}`;

export const chainHash = (previous: string, text: string): string =>
  createHash('sha1').update(previous).update(text).digest('base64url');
