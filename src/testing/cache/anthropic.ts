import { z } from 'zod';
import type { ModelRules } from '../models.js';
import type { Mark, Part } from '../prompt.js';
import { Refusal } from '../refusal.js';
import { hashPrefixes, type Prefix, quoteBreakpoints } from './breakpoints.js';
import { type Cache, MINUTE, type Quote } from './store.js';

const MAX_MARKS = 4;
const LOOK_BACK = 20;

export const cacheControl = z
  .object({ ttl: z.enum(['5m', '1h']).nullish() })
  .transform(({ ttl }): Mark => (ttl === '1h' ? 'long' : 'short'))
  .nullish()
  .transform((mark) => mark ?? undefined);

interface Request {
  model: string;
  parts: Part[];
  /** The top-level `cache_control`, which marks the last block that can take a mark. */
  automatic: Mark | undefined;
  settings: string;
}

export function quoteAnthropic(cache: Cache, rules: ModelRules, { model, parts, automatic, settings }: Request): Quote {
  if (parts.filter(({ mark }) => mark).length + (automatic ? 1 : 0) > MAX_MARKS) {
    throw new Refusal(`at most ${MAX_MARKS} blocks with cache_control may be provided`);
  }
  const prefixes = hashPrefixes(parts, model, settings);
  const last = prefixes.findLast(({ part }) => part.kind !== 'reasoning');
  if (last) last.mark ??= automatic;

  const marked = prefixes.filter(({ mark }) => mark);
  if (marked.some(({ mark }, index) => mark === 'long' && marked[index - 1]?.mark === 'short')) {
    throw new Refusal("a ttl='1h' cache_control block must not follow a ttl='5m' block");
  }
  const writes = marked.filter(({ end }) => end >= rules.minimum);
  return quoteBreakpoints(cache, {
    total: prefixes.at(-1)?.end ?? 0,
    lookups: withinReach(prefixes, writes),
    writes,
    lifetimes: { short: 5 * MINUTE, long: 60 * MINUTE },
    tariff: { read: rules.read, write: 1.25, longWrite: 2 },
  });
}

/**
 * Returns the prefixes that some mark can find. Each mark looks back a fixed number of positions. Consecutive calls
 * count as one position, and so do consecutive results.
 */
function withinReach(prefixes: Prefix[], marks: Prefix[]): Prefix[] {
  let position = 0;
  const placed = prefixes.map((prefix, index) => {
    const { kind } = prefix.part;
    const joinsRun = (kind === 'call' || kind === 'result') && kind === prefixes[index - 1]?.part.kind;
    return { prefix, position: joinsRun ? position : ++position };
  });
  const origins = placed.filter(({ prefix }) => marks.includes(prefix));
  return placed
    .filter((at) => origins.some((mark) => at.prefix.end <= mark.prefix.end && mark.position - at.position < LOOK_BACK))
    .map(({ prefix }) => prefix);
}
