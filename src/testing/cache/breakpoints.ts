import { chainHash, type Mark, type Part, partKey, tokensOf } from '../prompt.js';
import type { Cache, CacheRates, Quote } from './store.js';

/** The prompt up to the end of `part`, which is `end` tokens long. */
export interface Prefix {
  part: Part;
  hash: string;
  end: number;
  mark: Mark | undefined;
}

/**
 * Hashes each prefix of the prompt. A change of `scope` changes every hash, and a change of `settings` changes only
 * those of the messages.
 */
export function hashPrefixes(parts: Part[], scope: string, settings = ''): Prefix[] {
  let hash = scope;
  let end = 0;
  return parts.map((part) => {
    hash = chainHash(hash, part.role === 'setup' ? partKey(part) : settings + partKey(part));
    end += tokensOf(part);
    return { part, hash, end, mark: part.mark };
  });
}

interface Plan {
  total: number;
  /**
   * `lookups` is where the vendor looks for an entry, and `writes` is where it writes one. Both are in prompt order.
   */
  lookups: Prefix[];
  writes: Prefix[];
  lifetimes: Record<Mark, number>;
  tariff: CacheRates;
}

/**
 * Prices a prompt in a cache with marks. It reads the longest live entry, writes with the long lifetime up to the last
 * long mark, and writes with the short lifetime up to the last mark.
 */
export function quoteBreakpoints(cache: Cache, { total, lookups, writes, lifetimes, tariff }: Plan): Quote {
  const hit = lookups.findLast(({ hash }) => cache.lifetime(hash) !== undefined);
  const read = hit?.end ?? 0;
  const longEnd = Math.max(read, writes.findLast(({ mark }) => mark === 'long')?.end ?? 0);
  const shortEnd = Math.max(longEnd, writes.at(-1)?.end ?? 0);
  // A mark inside the cached prefix is not charged for, so it does not get the long lifetime.
  const kept = (hit ? [hit, ...writes] : writes).map(({ hash, end, mark }) => ({
    hash,
    lifetime: cache.lifetime(hash) ?? (end > read && mark === 'long' ? lifetimes.long : lifetimes.short),
  }));
  return {
    tariff,
    usage: {
      inputTokens: total,
      cacheReadTokens: read,
      cacheWriteTokens: shortEnd - read,
      longWriteTokens: longEnd - read,
      outputTokens: 0,
    },
    commit() {
      for (const { hash, lifetime } of kept) cache.keep(hash, lifetime);
    },
  };
}
