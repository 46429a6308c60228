// The interface of a look-up, and the helpers that look-ups share to build queries and read JSON replies.
import { z } from 'zod';
import type { Request } from './client.js';
import type { Answer } from './record.js';
import type { ServiceName } from './services.js';

export type Get = <T>(service: ServiceName, request: Request<T>) => Promise<T>;

export interface LookupKind<Input = unknown> {
  name: string;
  description: string;
  input: z.ZodType<Input>;
  /** Throws if the service gave no answer. */
  answer(input: Input, get: Get): Promise<Answer>;
}

export const lookup = <Input>(kind: LookupKind<Input>): LookupKind => kind;

/** Throws for a body of any other shape, because that is an error page or an error object and never an empty result. */
export const json =
  <T>(schema: z.ZodType<T>) =>
  (body: string): T => {
    try {
      return schema.parse(JSON.parse(body));
    } catch {
      throw new Error(`an unexpected reply: ${body}`);
    }
  };

/** The services return a bare value in place of a list of one item, and omit a list that is empty. */
export const listOf = <T>(item: z.ZodType<T>) => z.preprocess((value) => [value ?? []].flat(), z.array(item));

export const phrase = z.string().trim().min(1).max(500);
export const limitSchema = (usual: number, most: number) => z.int().min(1).max(most).default(usual);
export const taxon = z.int().positive().default(9606).describe('NCBI taxon id');

/** Quotes a value for a Solr or Elasticsearch query, so that it cannot be read as query syntax. */
export const quoted = (value: string): string => `"${value.replace(/["\\]/g, '\\$&')}"`;

export const joined = (separator: string, ...parts: (string | false | null | undefined)[]): string =>
  parts.filter(Boolean).join(separator);

export const formatCount = (shown: number, total: number): string =>
  total > shown ? `${shown} of ${total}` : `${shown}`;
