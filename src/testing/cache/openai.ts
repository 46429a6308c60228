import type { ModelRules } from '../models.js';
import { type Mark, NO_MESSAGE, type Part } from '../prompt.js';
import { hashPrefixes, quoteBreakpoints } from './breakpoints.js';
import { type Cache, MINUTE, type Quote } from './store.js';

const MAX_WRITES = 4;
const FIRST_MARKS = 2;
const LATEST_MARKS = 50;
const EARLIER_ENDINGS = 20;

interface Request {
  scope: string;
  parts: Part[];
  /** The lifetime of the implicit breakpoint. Explicit mode has no such breakpoint. */
  implicit: Mark | undefined;
}

/** Prices a prompt in the cache of GPT-5.6 and later. */
export function quoteOpenAI(cache: Cache, rules: ModelRules, { scope, parts, implicit }: Request): Quote {
  const prefixes = hashPrefixes(parts, scope);
  const explicit = prefixes.filter(({ mark }) => mark);
  const endings = implicit ? prefixes.filter(({ part }, index) => isEnding(part, parts[index + 1])) : [];
  const latest = endings.at(-1);
  if (latest) latest.mark ??= implicit;

  const probed = new Set([
    ...explicit.slice(0, FIRST_MARKS),
    ...explicit.slice(-LATEST_MARKS),
    ...endings.slice(-1 - EARLIER_ENDINGS),
    ...endings.filter(({ part }) => part.role === 'setup'),
  ]);
  return quoteBreakpoints(cache, {
    total: prefixes.at(-1)?.end ?? 0,
    lookups: prefixes.filter((prefix) => probed.has(prefix)),
    writes: prefixes.filter(({ mark, end }) => mark && end >= rules.minimum).slice(-MAX_WRITES),
    lifetimes: { short: 30 * MINUTE, long: 12 * 60 * MINUTE },
    tariff: { read: rules.read, write: 1.25, longWrite: 2.5 },
  });
}

/** Whether `part` ends a user message, a run of tool results, or the opening developer messages. */
function isEnding(part: Part, next: Part | undefined): boolean {
  if (part.role === 'setup') return part.message !== NO_MESSAGE && next?.role !== 'setup';
  if (part.kind === 'result') return next?.kind !== 'result';
  return part.role === 'user' && next?.message !== part.message;
}
