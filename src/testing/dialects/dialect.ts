import { z } from 'zod';
import type { Cache, Quote } from '../cache/store.js';
import type { RulesOf } from '../models.js';
import { chain, type Part } from '../prompt.js';
import type { Reply, Usage } from '../script.js';

/** One vendor's wire format. */
export interface Dialect {
  path: RegExp;
  /** Validates and prices a request, or throws a `Refusal`. */
  accept(body: unknown, context: Context): Accepted;
  error(status: number, message: string): unknown;
  overflow(tokens: number, limit: number, model: string): unknown;
}

export interface Context {
  path: string;
  cache: Cache;
  rulesOf: RulesOf;
}

export interface Accepted {
  model: string;
  parts: Part[];
  quote: Quote;
  renewal: boolean;
  answer(reply: Reply, usage: Usage): Answer;
}

/** `reported` is the usage that a client can read from the whole answer. */
export type Answer = { reported: Usage | undefined } & ({ json: unknown } | Stream);

export interface Stream {
  /** The events up to the end of the reply's content. */
  content: string[];
  /** The events that follow the content: `ending` on success, or `errorEvent` for an `error-event` failure. */
  ending: string[];
  errorEvent: string;
  /** The usage that `content` alone reports. */
  reportedEarly?: Usage;
}

export const dataEvent = (data: unknown): string => `data: ${JSON.stringify(data)}\n\n`;

export const namedEvent = (type: string, data: object = {}): string =>
  `event: ${type}\n${dataEvent({ type, ...data })}`;

/** A schema for a list of blocks. A bare string is read as one text block. */
export const blocks = <T>(block: z.ZodType<T>) =>
  z.preprocess((value) => (typeof value === 'string' ? [{ type: 'text', text: value }] : value), z.array(block));

/** A signature holds all that is needed to verify it, so it stays valid after the server that issued it has stopped. */
export const sign = (subject: string, text = ''): string => `${subject}.${chain(subject, text)}`;

export const subjectOf = (signature: string): string => signature.split('.', 1).join('');

export const isSigned = (signature: string, text = ''): boolean => signature === sign(subjectOf(signature), text);
