// This estimates each request with folding off, assuming the same replies and results and that nothing is removed.
import type { Rates, Usage } from '../../journal/index.js';
import type { RequestRecord } from './read.js';
import { cachedTokens, missedCache } from './split.js';

/** A run that does not fold is summarised when its prompt fills this share of the window. */
const SUMMARY_THRESHOLD = 0.9;

export interface Unfolded {
  /** Only requests whose tokens were counted have a usage here. */
  usages: Map<RequestRecord, Usage>;
  /** Each round that follows a rebase maps to the tokens that the rebase took out of the prompt. */
  removed: Map<RequestRecord, number>;
  peakTokens: number;
  /** This counts how often the prompt would have filled the window. */
  overflows: number;
}

/** The scale turns estimated tokens into the provider's. It is measured on rounds that only grew the prompt. */
export function tokenScale(rounds: readonly RequestRecord[]): number {
  const [grown, overall] = [
    { actual: 0, estimate: 0 },
    { actual: 0, estimate: 0 },
  ];
  for (const [index, { charge, size, rebase, prefixBreak }] of rounds.entries()) {
    if (!charge.usage) continue;
    overall.actual += charge.usage.inputTokens;
    overall.estimate += size.prompt;
    const before = rounds[index - 1];
    if (rebase || prefixBreak || !before?.charge.usage) continue;
    grown.actual += charge.usage.inputTokens - before.charge.usage.inputTokens;
    grown.estimate += size.prompt - before.size.prompt;
  }
  const { actual, estimate } = grown.actual > 0 && grown.estimate > 0 ? grown : overall;
  return actual > 0 && estimate > 0 ? actual / estimate : 1;
}

/** A longer prompt may fall in a higher price tier, so the rates are moved to the tier of `tokens`. */
export function ratesAt({ prices, charge }: RequestRecord, rates: Rates, tokens: number): Rates {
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

/** The new prompt's `uncached` tokens are divided between written and plain as they were in the real request. */
function resized(usage: Usage, inputTokens: number, uncached: number): Usage {
  const cacheReadTokens = Math.max(0, inputTokens - uncached);
  const writtenShare = usage.cacheWriteTokens / Math.max(1, usage.inputTokens - usage.cacheReadTokens);
  return { ...usage, inputTokens, cacheReadTokens, cacheWriteTokens: (inputTokens - cacheReadTokens) * writtenShare };
}

/** This counts the tokens of the longer prompt that the cache would not have held. */
function uncachedTokens(
  { round, rebase, size }: RequestRecord,
  usage: Usage,
  before: Usage | null | undefined,
  kept: number,
  scale: number,
): number {
  // Without the fold there would have been no break. Any other reason for one would have remained.
  if (rebase?.reason === 'rent' && cachedTokens(before)) return (size.added + size.omitted) * scale;
  const unread = usage.inputTokens - usage.cacheReadTokens;
  const warm = !rebase && usage.cacheReadTokens > 0 && !missedCache(usage, before);
  const omitted = round ? size.omitted * scale : 0;
  return unread + (warm ? omitted : kept);
}

export function withoutFolding(requests: readonly RequestRecord[], scale: number): Unfolded {
  const unfolded: Unfolded = { usages: new Map(), removed: new Map(), peakTokens: 0, overflows: 0 };
  /** These tokens were taken out of the real prompt, and would have stayed without folding. */
  let kept = 0;
  let last: RequestRecord | undefined;

  for (const request of requests) {
    const { round, rebase, size, windowTokens = Infinity, charge } = request;
    const { usage } = charge;
    let summarised = false;
    if (round) {
      const removed = rebase && last ? Math.max(0, last.size.prompt + size.added - size.prompt) * scale : 0;
      if (rebase) unfolded.removed.set(request, removed);
      kept += removed + size.omitted * scale;
      summarised = kept > 0 && (usage?.inputTokens ?? 0) + kept > windowTokens * SUMMARY_THRESHOLD;
      const forced = rebase?.reason === 'summary' || rebase?.reason === 'window';
      if (summarised && !forced) unfolded.overflows++;
      if (summarised || forced) kept = 0;
    }
    if (usage) {
      const tokens = usage.inputTokens + kept;
      const uncached = summarised ? tokens : uncachedTokens(request, usage, last?.charge.usage, kept, scale);
      unfolded.usages.set(request, resized(usage, tokens, uncached));
      unfolded.peakTokens = Math.max(unfolded.peakTokens, tokens);
    }
    if (round) last = request;
  }
  return unfolded;
}
