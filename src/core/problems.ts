import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import { field, LonghaulError } from './errors.js';
import { clip } from './text.js';

export interface Problem {
  path: PropertyKey[];
  message: string;
}

export const filledSchema = z.string().regex(/\S/, 'must not be blank');
export const functionSchema = z.custom((value) => typeof value === 'function', 'must be a function');

const UNKNOWN_FIELD = 'Unknown field.';
const MAX_LISTED = 50;
const MAX_NAME_CHARS = 100;

/** The name that `wrong` was most likely meant to be. Case and separators count for nothing. */
export function nearest(wrong: string, names: readonly string[]): string | undefined {
  const bare = (name: string) => name.slice(0, MAX_NAME_CHARS).toLowerCase().replace(/[-_ ]/g, '');
  const given = bare(wrong);
  const cost = (name: string) => {
    const isPart = Math.min(given.length, name.length) > 2 && (name.includes(given) || given.includes(name));
    return distance(given, name) / Math.max(given.length, name.length) - Number(isPart);
  };
  return names.toSorted((a, b) => cost(bare(a)) - cost(bare(b)))[0];
}

/** An error map for strict objects. `hints` says, by name, where a field that is not a misspelling belongs. */
export const unknownFields =
  (hints: Readonly<Record<string, string>> = {}) =>
  (issue: z.core.$ZodRawIssue): string | undefined => {
    if (issue.code !== 'unrecognized_keys') return undefined;
    const names = Object.keys(field(issue.inst, '_zod', 'def', 'shape') ?? {});
    const hintFor = (key: string) => {
      if (Object.hasOwn(hints, key)) return hints[key];
      return names.length ? `The nearest right one is "${nearest(key, names)}".` : 'There are none here.';
    };
    // A line for each key, which `problemsIn` pairs up again.
    return issue.keys.map((key, index) => `${UNKNOWN_FIELD} ${index < MAX_LISTED ? hintFor(key) : ''}`).join('\n');
  };

/** Of the forms that a value may take, the problems with the one that it comes closest to. */
function closestForm(forms: readonly z.core.$ZodIssue[][], message: string): Problem[] {
  const wanted = (issues: readonly z.core.$ZodIssue[]) => {
    const issue = issues.find(({ path }) => path.length === 0);
    if (issue?.code === 'invalid_type') return [issue.expected.replace('record', 'object')];
    return issue?.code === 'invalid_value' ? issue.values.map((value) => JSON.stringify(value)) : undefined;
  };
  const [closest] = forms.filter((issues) => !wanted(issues)).sort((a, b) => a.length - b.length);
  if (closest) return problemsIn(closest);
  const kinds = [...new Set(forms.flatMap((issues) => wanted(issues) ?? []))];
  return [{ path: [], message: message === 'Invalid input' ? `${message}: expected ${kinds.join(' or ')}` : message }];
}

function problemsIn(issues: readonly z.core.$ZodIssue[]): Problem[] {
  return issues.flatMap((issue) => {
    const { path, message } = issue;
    const beneath = (inner: Problem[]) => inner.map((problem) => ({ ...problem, path: [...path, ...problem.path] }));
    if (issue.code === 'invalid_union' && issue.errors.length) return beneath(closestForm(issue.errors, message));
    if (issue.code === 'invalid_key') return beneath(problemsIn(issue.issues));
    if (issue.code !== 'unrecognized_keys' || !message.startsWith(UNKNOWN_FIELD)) return { path, message };
    const lines = message.split('\n');
    return beneath(issue.keys.map((key, index) => ({ path: [key], message: lines[index] ?? UNKNOWN_FIELD })));
  });
}

/** Says where in its file a field is. */
export type Locate = (path: readonly PropertyKey[]) => number | undefined;

/** Every problem that zod found, one a line, each with its path. */
export function listProblems(error: z.core.$ZodError, lineOf?: Locate): string {
  const problems = problemsIn(error.issues);
  const lines = problems.slice(0, MAX_LISTED).map(({ path, message }) => {
    const line = lineOf?.(path);
    return `- ${line ? `line ${line}, ` : ''}${clip(path.map(String).join('.'), 300) || '(top level)'}: ${message}`;
  });
  return [...lines, ...(problems.length > MAX_LISTED ? [`- and ${problems.length - MAX_LISTED} more`] : [])].join('\n');
}

/** Parses input at the edge, or throws `code` with all that is wrong with `what`. */
export function parseOrThrow<T>(schema: z.ZodType<T>, value: unknown, code: string, what: string, lineOf?: Locate): T {
  const parsed = schema.safeParse(value, { error: unknownFields() });
  if (parsed.success) return parsed.data;
  throw new LonghaulError(code, `${what} is not valid:\n${listProblems(parsed.error, lineOf)}`);
}
