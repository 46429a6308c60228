// The rounds that could not read the cache that the round before had left, with the reason and the price.
import { duration } from '../../core/index.js';
import type { Request } from './read.js';
import { cachedTokens, freshRate, missedCache } from './split.js';

export interface Break {
  round: number;
  /** A `miss` is a request that extended the one before, and still was not read from the cache. */
  kind: 'planned' | 'unplanned' | 'miss';
  where?: string;
  reason: string;
  /** What the rebase took out of the prompt. */
  removedTokens: number;
  /** Text that had been cached, and was paid for as new. Null, like `usd`, when it is unknown. */
  repaidTokens: number | null;
  /** What that cost beyond reading it. */
  usd: number | null;
}

function causeOf(
  { broke, rebase, at, charge }: Request,
  before: Request | undefined,
): Pick<Break, 'kind' | 'where' | 'reason'> | undefined {
  if (broke) return { kind: broke.planned ? 'planned' : 'unplanned', where: broke.where, reason: broke.reason };
  if (before && charge.usage && missedCache(charge.usage, before.charge.usage))
    return {
      kind: 'miss',
      reason: `the prefix held, but the provider no longer had it, ${duration(at - before.at)} after the last round`,
    };
  return rebase && { kind: 'planned', reason: 'a rebase that changed nothing that had been sent' };
}

function priceOf(
  { charge: { usage }, rates, size }: Request,
  before: Request | undefined,
  scale: number,
): Pick<Break, 'repaidTokens' | 'usd'> {
  if (!usage || !before?.charge.usage) return { repaidTokens: null, usd: null };
  const old = Math.min(before.charge.usage.inputTokens, usage.inputTokens - size.added * scale);
  const repaidTokens = cachedTokens(before.charge.usage) ? Math.max(0, old - usage.cacheReadTokens) : 0;
  return { repaidTokens, usd: rates ? repaidTokens * Math.max(0, freshRate(usage, rates) - rates.cacheRead) : null };
}

export function breaksIn(rounds: readonly Request[], removed: ReadonlyMap<Request, number>, scale: number): Break[] {
  return rounds.flatMap((request, index) => {
    const before = rounds[index - 1];
    // Only a fork has a prefix to break in its first round.
    const cause = causeOf(request, before);
    if (!cause) return [];
    return { round: index + 1, ...cause, removedTokens: removed.get(request) ?? 0, ...priceOf(request, before, scale) };
  });
}
