// What each request would have been with folding off: the same replies and results, and nothing ever removed.
import type { Rates, Usage } from '../../journal/index.js';
import type { Request } from './read.js';
import { cachedTokens, missedCache } from './split.js';

/** The share of the window at which a run that does not fold is summarised. */
const FULL = 0.9;

export interface Unfolded {
  /** For each request that has a count. */
  usages: Map<Request, Usage>;
  /** For each round after a rebase: how many tokens that took out of the prompt. */
  removed: Map<Request, number>;
  peakTokens: number;
  /** How often the prompt would have filled the window. */
  overflows: number;
}

/** The provider's tokens for each estimated one, taken from how the prompt grew in rounds that only added to it. */
export function scaleOf(rounds: readonly Request[]): number {
  const [grown, overall] = [
    { actual: 0, estimate: 0 },
    { actual: 0, estimate: 0 },
  ];
  for (const [index, { charge, size, rebase, broke }] of rounds.entries()) {
    if (!charge.usage) continue;
    overall.actual += charge.usage.inputTokens;
    overall.estimate += size.prompt;
    const before = rounds[index - 1];
    if (rebase || broke || !before?.charge.usage) continue;
    grown.actual += charge.usage.inputTokens - before.charge.usage.inputTokens;
    grown.estimate += size.prompt - before.size.prompt;
  }
  const { actual, estimate } = grown.actual > 0 && grown.estimate > 0 ? grown : overall;
  return actual > 0 && estimate > 0 ? actual / estimate : 1;
}

/** The request's rates, moved to the price tier of a prompt of `tokens`. */
export function ratesAt({ prices, charge }: Request, rates: Rates, tokens: number): Rates {
  const tierAt = (size: number) => prices?.tiers.findLast(({ above }) => size > above);
  const [from, to] = [tierAt(charge.usage?.inputTokens ?? 0), tierAt(tokens)];
  if (!from?.input || !from.output || !to) return rates;
  const factor = to.input / from.input;
  return {
    input: rates.input * factor,
    cacheRead: rates.cacheRead * factor,
    cacheWrite: rates.cacheWrite * factor,
    output: (rates.output * to.output) / from.output,
  };
}

/** `usage` with a prompt of `inputTokens`, of which `fresh` are not read from the cache. */
function resized(usage: Usage, inputTokens: number, fresh: number): Usage {
  const cacheReadTokens = Math.max(0, inputTokens - fresh);
  const writtenShare = usage.cacheWriteTokens / Math.max(1, usage.inputTokens - usage.cacheReadTokens);
  return { ...usage, inputTokens, cacheReadTokens, cacheWriteTokens: (inputTokens - cacheReadTokens) * writtenShare };
}

/** How many tokens of the longer prompt the cache would not have held. */
function freshTokens(
  { round, rebase, size }: Request,
  usage: Usage,
  before: Usage | null | undefined,
  kept: number,
  scale: number,
): number {
  // Without the fold there would have been no break. Any other reason for one would have remained.
  if (rebase?.reason === 'rent' && cachedTokens(before)) return (size.added + size.spared) * scale;
  const unread = usage.inputTokens - usage.cacheReadTokens;
  const warm = !rebase && usage.cacheReadTokens > 0 && !missedCache(usage, before);
  const spared = round ? size.spared * scale : 0;
  return unread + (warm ? spared : kept);
}

export function withoutFolding(requests: readonly Request[], scale: number): Unfolded {
  const unfolded: Unfolded = { usages: new Map(), removed: new Map(), peakTokens: 0, overflows: 0 };
  /** The tokens that would still be in the prompt, and are not. */
  let kept = 0;
  let last: Request | undefined;

  for (const request of requests) {
    const { round, rebase, size, windowTokens = Infinity, charge } = request;
    const { usage } = charge;
    let summarised = false;
    if (round) {
      const removed = rebase && last ? Math.max(0, last.size.prompt + size.added - size.prompt) * scale : 0;
      if (rebase) unfolded.removed.set(request, removed);
      kept += removed + size.spared * scale;
      summarised = kept > 0 && (usage?.inputTokens ?? 0) + kept > windowTokens * FULL;
      const forced = rebase?.reason === 'summary' || rebase?.reason === 'window';
      if (summarised && !forced) unfolded.overflows++;
      if (summarised || forced) kept = 0;
    }
    if (usage) {
      const tokens = usage.inputTokens + kept;
      const fresh = summarised ? tokens : freshTokens(request, usage, last?.charge.usage, kept, scale);
      unfolded.usages.set(request, resized(usage, tokens, fresh));
      unfolded.peakTokens = Math.max(unfolded.peakTokens, tokens);
    }
    if (round) last = request;
  }
  return unfolded;
}
