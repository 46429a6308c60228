// A cost, divided by what it was paid for.
import type { Rates, Usage } from '../../journal/index.js';
import type { Request } from './read.js';

export const PARTS = ['read', 'written', 'plain', 'output', 'other'] as const;

/** Dollars. `other` is what tools spent, and what a provider charged beyond its listed rates. */
export type Split = Record<(typeof PARTS)[number], number>;

export const noCost = (): Split => ({ read: 0, written: 0, plain: 0, output: 0, other: 0 });

export const totalOf = (split: Split): number => PARTS.reduce((total, part) => total + split[part], 0);

export function addSplit(sum: Split, more: Split): void {
  for (const part of PARTS) sum[part] += more[part];
}

/** Plain tokens are those of a prompt that were neither read from the cache nor written to it. */
export const plainTokens = ({ inputTokens, cacheReadTokens, cacheWriteTokens }: Usage): number =>
  Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);

export const splitOf = (usage: Usage, rates: Rates): Split => ({
  read: usage.cacheReadTokens * rates.cacheRead,
  written: usage.cacheWriteTokens * rates.cacheWrite,
  plain: plainTokens(usage) * rates.input,
  output: usage.outputTokens * rates.output,
  other: 0,
});

/** Adds up to the known part of the request's charge. */
export function paidFor({ charge: { usage, usd }, rates }: Request): Split {
  const split = usage && rates && usd !== null ? splitOf(usage, rates) : noCost();
  return { ...split, other: (usd ?? 0) - totalOf(split) };
}

export const cachedTokens = (usage: Usage | null | undefined): number =>
  usage ? usage.cacheReadTokens + usage.cacheWriteTokens : 0;

/** What this request paid for a token that it could not read from the cache. */
export function freshRate(usage: Usage, rates: Rates): number {
  const { written, plain } = splitOf(usage, rates);
  const tokens = usage.inputTokens - usage.cacheReadTokens;
  return tokens > 0 ? (written + plain) / tokens : rates.input;
}

/** Whether a request found less than half of what the one before it had left in the cache. */
export const missedCache = (usage: Usage, before: Usage | null | undefined): boolean =>
  usage.cacheReadTokens < cachedTokens(before) / 2;
