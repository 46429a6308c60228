// A cache break is a round that could not read what the round before it had left in the cache.
import { duration } from '../../core/index.js';
import type { RequestRecord } from './read.js';
import { cachedTokens, missedCache, uncachedRate } from './split.js';

export interface CacheBreak {
  round: number;
  /** A `miss` is a request that extended the one before, and still was not read from the cache. */
  kind: 'planned' | 'unplanned' | 'miss';
  where?: string;
  reason: string;
  /** A rebase before the round took this many tokens out of the prompt. */
  removedTokens: number;
  /** These tokens had been cached, and were paid for as new. The count is null, like `usd`, when it is unknown. */
  repaidTokens: number | null;
  /** The break cost this much more than reading those tokens from the cache. */
  usd: number | null;
}

function breakCause(
  { prefixBreak, rebase, at, charge }: RequestRecord,
  before: RequestRecord | undefined,
): Pick<CacheBreak, 'kind' | 'where' | 'reason'> | undefined {
  if (prefixBreak)
    return {
      kind: prefixBreak.planned ? 'planned' : 'unplanned',
      where: prefixBreak.where,
      reason: prefixBreak.reason,
    };
  if (before && charge.usage && missedCache(charge.usage, before.charge.usage))
    return {
      kind: 'miss',
      reason: `the prefix held, but the provider no longer had it, ${duration(at - before.at)} after the last round`,
    };
  return rebase && { kind: 'planned', reason: 'a rebase that changed nothing that had been sent' };
}

function breakCost(
  { charge: { usage }, rates, size }: RequestRecord,
  before: RequestRecord | undefined,
  scale: number,
): Pick<CacheBreak, 'repaidTokens' | 'usd'> {
  if (!usage || !before?.charge.usage) return { repaidTokens: null, usd: null };
  const old = Math.min(before.charge.usage.inputTokens, usage.inputTokens - size.added * scale);
  const repaidTokens = cachedTokens(before.charge.usage) ? Math.max(0, old - usage.cacheReadTokens) : 0;
  return { repaidTokens, usd: rates ? repaidTokens * Math.max(0, uncachedRate(usage, rates) - rates.cacheRead) : null };
}

export function findCacheBreaks(
  rounds: readonly RequestRecord[],
  removed: ReadonlyMap<RequestRecord, number>,
  scale: number,
): CacheBreak[] {
  return rounds.flatMap((request, index) => {
    const before = rounds[index - 1];
    // Only a fork has a prefix to break in its first round.
    const cause = breakCause(request, before);
    if (!cause) return [];
    return {
      round: index + 1,
      ...cause,
      removedTokens: removed.get(request) ?? 0,
      ...breakCost(request, before, scale),
    };
  });
}
