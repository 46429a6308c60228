import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { field, LonghaulError } from './errors.js';
import { clip } from './text.js';

export interface Problem {
  path: PropertyKey[];
  message: string;
}

export const nonBlankSchema = z.string().regex(/\S/, 'must not be blank');
export const functionSchema = z.custom((value) => typeof value === 'function', 'must be a function');

const UNKNOWN_FIELD = 'Unknown field.';
const MAX_LISTED = 50;
const MAX_NAME_CHARS = 100;

/** Returns the name that `wrong` was most likely meant to be. Case and separators are ignored. */
export function nearest(wrong: string, names: readonly string[]): string | undefined {
  const bare = (name: string) => name.slice(0, MAX_NAME_CHARS).toLowerCase().replace(/[-_ ]/g, '');
  const given = bare(wrong);
  const cost = (name: string) => {
    const isPart = Math.min(given.length, name.length) > 2 && (name.includes(given) || given.includes(name));
    return distance(given, name) / Math.max(given.length, name.length) - Number(isPart);
  };
  return names.toSorted((a, b) => cost(bare(a)) - cost(bare(b)))[0];
}

/** Makes a zod error map that suggests the nearest name for an unknown field, or else gives its entry in `hints`. */
export const unknownFields =
  (hints: Readonly<Record<string, string>> = {}) =>
  (issue: z.core.$ZodRawIssue): string | undefined => {
    if (issue.code !== 'unrecognized_keys') return undefined;
    const names = Object.keys(field(issue.inst, '_zod', 'def', 'shape') ?? {});
    const hintFor = (key: string) => {
      if (Object.hasOwn(hints, key)) return hints[key];
      return names.length ? `The nearest right one is "${nearest(key, names)}".` : 'There are none here.';
    };
    // The message has one line for each key. `toProblems` pairs the lines with their keys again.
    return issue.keys.map((key, index) => `${UNKNOWN_FIELD} ${index < MAX_LISTED ? hintFor(key) : ''}`).join('\n');
  };

/** For a value that fits no branch of a union, returns the problems with the branch that it comes closest to. */
function closestBranchProblems(branches: readonly z.core.$ZodIssue[][], message: string): Problem[] {
  const wanted = (issues: readonly z.core.$ZodIssue[]) => {
    const issue = issues.find(({ path }) => path.length === 0);
    if (issue?.code === 'invalid_type') return [issue.expected.replace('record', 'object')];
    return issue?.code === 'invalid_value' ? issue.values.map((value) => JSON.stringify(value)) : undefined;
  };
  const [closest] = branches.filter((issues) => !wanted(issues)).sort((a, b) => a.length - b.length);
  if (closest) return toProblems(closest);
  const kinds = [...new Set(branches.flatMap((issues) => wanted(issues) ?? []))];
  return [{ path: [], message: message === 'Invalid input' ? `${message}: expected ${kinds.join(' or ')}` : message }];
}

function toProblems(issues: readonly z.core.$ZodIssue[]): Problem[] {
  return issues.flatMap((issue) => {
    const { path, message } = issue;
    const beneath = (inner: Problem[]) => inner.map((problem) => ({ ...problem, path: [...path, ...problem.path] }));
    if (issue.code === 'invalid_union' && issue.errors.length)
      return beneath(closestBranchProblems(issue.errors, message));
    if (issue.code === 'invalid_key') return beneath(toProblems(issue.issues));
    if (issue.code !== 'unrecognized_keys' || !message.startsWith(UNKNOWN_FIELD)) return { path, message };
    const lines = message.split('\n');
    return beneath(issue.keys.map((key, index) => ({ path: [key], message: lines[index] ?? UNKNOWN_FIELD })));
  });
}

/** Returns the line of the source file on which the field at `path` is written. */
export type Locate = (path: readonly PropertyKey[]) => number | undefined;

/** Every problem that zod found, one a line, each with its path. */
export function listProblems(error: z.core.$ZodError, lineOf?: Locate): string {
  const problems = toProblems(error.issues);
  const lines = problems.slice(0, MAX_LISTED).map(({ path, message }) => {
    const line = lineOf?.(path);
    return `- ${line ? `line ${line}, ` : ''}${clip(path.map(String).join('.'), 300) || '(top level)'}: ${message}`;
  });
  return [...lines, ...(problems.length > MAX_LISTED ? [`- and ${problems.length - MAX_LISTED} more`] : [])].join('\n');
}

/** Parses input from outside, or throws an error with `code` that lists every problem. `what` names the input. */
export function parseOrThrow<T>(schema: z.ZodType<T>, value: unknown, code: string, what: string, lineOf?: Locate): T {
  const parsed = schema.safeParse(value, { error: unknownFields() });
  if (parsed.success) return parsed.data;
  throw new LonghaulError(code, `${what} is not valid:\n${listProblems(parsed.error, lineOf)}`);
}
