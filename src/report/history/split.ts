// A cost is split by what it paid for, so that scenarios can be compared part by part.
import type { Rates, Usage } from '../../journal/index.js';
import type { RequestRecord } from './read.js';

export const COST_PARTS = ['read', 'written', 'plain', 'output', 'other'] as const;

/** Each part is in dollars. `other` is what tools spent, and what a provider charged beyond its listed rates. */
export type CostSplit = Record<(typeof COST_PARTS)[number], number>;

export const emptySplit = (): CostSplit => ({ read: 0, written: 0, plain: 0, output: 0, other: 0 });

export const totalUsd = (split: CostSplit): number => COST_PARTS.reduce((total, part) => total + split[part], 0);

export function addSplit(sum: CostSplit, more: CostSplit): void {
  for (const part of COST_PARTS) sum[part] += more[part];
}

/** Plain tokens are those of a prompt that were neither read from the cache nor written to it. */
export const plainTokens = ({ inputTokens, cacheReadTokens, cacheWriteTokens }: Usage): number =>
  Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);

export const priceUsage = (usage: Usage, rates: Rates): CostSplit => ({
  read: usage.cacheReadTokens * rates.cacheRead,
  written: usage.cacheWriteTokens * rates.cacheWrite,
  plain: plainTokens(usage) * rates.input,
  output: usage.outputTokens * rates.output,
  other: 0,
});

/** The parts add up to the known part of the request's charge. */
export function splitCharge({ charge: { usage, usd }, rates }: RequestRecord): CostSplit {
  const split = usage && rates && usd !== null ? priceUsage(usage, rates) : emptySplit();
  return { ...split, other: (usd ?? 0) - totalUsd(split) };
}

export const cachedTokens = (usage: Usage | null | undefined): number =>
  usage ? usage.cacheReadTokens + usage.cacheWriteTokens : 0;

/** A token that was not read from the cache costs the request's own mix of the write rate and the plain rate. */
export function uncachedRate(usage: Usage, rates: Rates): number {
  const { written, plain } = priceUsage(usage, rates);
  const tokens = usage.inputTokens - usage.cacheReadTokens;
  return tokens > 0 ? (written + plain) / tokens : rates.input;
}

/** A request missed the cache if it found less than half of what the one before it had left there. */
export const missedCache = (usage: Usage, before: Usage | null | undefined): boolean =>
  usage.cacheReadTokens < cachedTokens(before) / 2;
