// Wraps one of a server's tools as a `Tool`.
import { z } from 'zod';
import type { JsonObject } from '../../journal/index.js';
import { parseArguments } from '../arguments.js';
import { typeOfSchema } from '../code/declarations.js';
import { type Tool } from '../tool.js';
import type { Offer } from './catalogue.js';
import type { Connection } from './connection.js';
import { outputOf } from './results.js';

/** Patterns and formats differ between languages, so they are left to the server. */
const portable = (key: string, value: unknown) =>
  ['pattern', 'format'].includes(key) && typeof value === 'string' ? undefined : value;

/**
 * Builds a validator that fills in no defaults, so the server gets exactly what the model sent. If the schema cannot be
 * read, the validator accepts anything.
 */
function checkerOf(inputSchema: JsonObject): z.ZodType {
  try {
    const schema = z.fromJSONSchema(JSON.parse(JSON.stringify(inputSchema, portable)) as z.core.JSONSchema.JSONSchema);
    return z.unknown().superRefine((input, context) => {
      for (const issue of schema.safeParse(input).error?.issues ?? []) context.addIssue({ ...issue });
    });
  } catch {
    return z.unknown();
  }
}

export function serverTool(name: string, offer: Offer, connection: Connection): Tool {
  const { description, inputSchema, outputSchema, readOnly } = offer;
  let checker: z.ZodType | undefined;
  return {
    name,
    description: description || offer.name,
    inputSchema,
    effect: readOnly ? 'read' : 'external',
    get resultType() {
      return outputSchema && typeOfSchema(outputSchema);
    },
    async prepare(raw, { ask, signal }) {
      checker ??= checkerOf(inputSchema);
      const input = (await parseArguments(checker, raw)) as JsonObject;
      if (!readOnly) await ask({ kind: 'tool', question: `Run ${name} with ${JSON.stringify(input)}?`, scope: name });
      return async () => outputOf(await connection.call(offer.name, input, signal), outputSchema !== undefined);
    },
  };
}
