import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { attempt, field, isRecord, LonghaulError, listProblems } from '../core/index.js';
import type { JsonObject } from '../journal/index.js';

/** Every request carries these, so whatever tells a model nothing is left out. */
export function jsonSchemaOf(schema: z.ZodType): JsonObject {
  const { $schema: _, ...json } = z.toJSONSchema(schema, {
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
      if (jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
    },
  });
  return JSON.parse(JSON.stringify(json)) as JsonObject;
}

/** JSON would show these as `{}`, or refuse them. */
function spelledOut(_: string, value: unknown): unknown {
  if (value instanceof Set || value instanceof Map) return [...value];
  return typeof value === 'bigint' || value instanceof RegExp ? String(value) : value;
}

/** A parsed input as people and hooks are shown it. Undefined where a transform has made it something else. */
export function asJsonObject(input: unknown): JsonObject | undefined {
  const json = attempt((): unknown => JSON.parse(JSON.stringify(input, spelledOut)));
  return isRecord(json) ? (json as JsonObject) : undefined;
}

/** Mends two habits of models that leave no doubt about the meaning: `null` for absent, and JSON inside a string. */
function mended(input: JsonObject, issues: readonly z.core.$ZodIssue[]): JsonObject {
  const copy = structuredClone(input);
  for (const { code, path } of issues) {
    const [parent, key, value] = [field(copy, ...path.slice(0, -1)), path.at(-1), field(copy, ...path)];
    if (typeof parent !== 'object' || parent === null || key === undefined) continue;
    if (value === null && !Array.isArray(parent)) Reflect.deleteProperty(parent, key);
    if (typeof value !== 'string' || code !== 'invalid_type') continue;
    try {
      Reflect.set(parent, key, JSON.parse(value));
    } catch {
      // It really is a string, and is reported as one.
    }
  }
  return copy;
}

export async function parseArguments<Input>(schema: z.ZodType<Input>, input: JsonObject): Promise<Input> {
  let [current, parsed] = [input, await schema.safeParseAsync(input)];
  // What was inside a string is seen only once it is out, so mend until nothing changes.
  while (!parsed.success) {
    const next = mended(current, parsed.error.issues);
    if (isDeepStrictEqual(next, current)) break;
    [current, parsed] = [next, await schema.safeParseAsync(next)];
  }
  if (parsed.success) return parsed.data;
  throw new LonghaulError('invalid_arguments', `The call did not run.\n${listProblems(parsed.error)}`);
}
