import type { TieredPrices } from '@pydantic/genai-prices';
import { z } from 'zod';
import type { PriceList, Usage } from '../journal/index.js';
import type { Dialect } from './dialects.js';
import type { Rates } from './model.js';

const dollars = z.number().nonnegative();
const perMillion = z.strictObject({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
});
export const priceSchema = perMillion.extend({
  contextWindow: z.int().positive().optional(),
  /** The prices of a request whose prompt is longer than `tokens`. */
  above: perMillion.extend({ tokens: z.int().positive() }).optional(),
});

/** A model's prices, in dollars per million tokens. */
export type Price = z.infer<typeof priceSchema>;

function gpt6(input: number, output: number): Price {
  const at = (base: number) => ({ input: base, cacheRead: base * 0.05, cacheWrite: base * 1.25 });
  return {
    ...at(input),
    output,
    contextWindow: 922_000,
    above: { tokens: 272_000, ...at(input * 2), output: output * 1.5 },
  };
}

/** Models newer than the price package, as listed by LiteLLM 1.114. */
const RECENT: Record<string, Price> = {
  'anthropic/claude-fable-5-2': { input: 8, output: 40, cacheRead: 0.2, cacheWrite: 10, contextWindow: 1_000_000 },
  'openai/gpt-6.1-terra': gpt6(1, 5),
  'openai/gpt-6.2-sol': gpt6(2, 10),
  'openai/gpt-6.2-astra': gpt6(8, 40),
};

function tierAt(price: number | TieredPrices | undefined, tokens: number): number | undefined {
  return typeof price === 'object' ? (price.tiers.findLast(({ start }) => tokens > start)?.price ?? price.base) : price;
}

/** Identifies a provider to the price package, by its id there or by its address. */
export type PriceSource = { providerId: string } | { providerApiUrl: string };

/** Returns the prices that the user gave or that `RECENT` lists. They take precedence over the price package. */
export function ownPrices(
  name: string,
  modelId: string,
  priceSource: PriceSource | undefined,
  overrides: Readonly<Record<string, Price>>,
): PriceList | undefined {
  const prices = new Map(Object.entries({ ...RECENT, ...overrides }));
  const price =
    prices.get(name) ??
    (priceSource && 'providerId' in priceSource ? RECENT[`${priceSource.providerId}/${modelId}`] : undefined);
  if (!price) return undefined;
  const { contextWindow, above, ...base } = price;
  return { contextWindow, tiers: [{ ...base, above: 0 }, ...(above ? [{ ...above, above: above.tokens }] : [])] };
}

export async function listedPrices(modelId: string, priceSource: PriceSource, now: number): Promise<PriceList | null> {
  const { calcPrice } = await import('@pydantic/genai-prices');
  const found = calcPrice({}, modelId, { ...priceSource, timestamp: new Date(now) });
  const {
    input_mtok: input,
    output_mtok: output,
    cache_read_mtok: cacheRead,
    cache_write_mtok: cacheWrite,
  } = found?.model_price ?? {};
  if (!found || input === undefined) return null;
  const starts = [input, output, cacheRead, cacheWrite].flatMap((price) =>
    typeof price === 'object' ? price.tiers.map(({ start }) => start) : [],
  );
  const tiers = [...new Set([0, ...starts])]
    .sort((a, b) => a - b)
    .map((above) => ({
      above,
      input: tierAt(input, above + 1) ?? 0,
      output: tierAt(output, above + 1) ?? 0,
      cacheRead: tierAt(cacheRead, above + 1),
      cacheWrite: tierAt(cacheWrite, above + 1),
    }));
  return { contextWindow: found.model.context_window, tiers };
}

/**
 * Returns the rates for a prompt of this size. If the list has no price for cache reads, they cost as much as input.
 */
export function ratesAt({ tiers }: PriceList, dialect: Dialect, inputTokens: number): Rates | undefined {
  const tier = tiers.findLast(({ above }) => inputTokens > above) ?? tiers[0];
  if (!tier) return undefined;
  const { input, output, cacheRead = input, cacheWrite } = tier;
  const write = dialect.longWrites || cacheWrite === undefined ? input * dialect.cacheWrite : cacheWrite;
  return { input: input / 1e6, output: output / 1e6, cacheRead: cacheRead / 1e6, cacheWrite: write / 1e6 };
}

export function costOf({ inputTokens, cacheReadTokens, cacheWriteTokens, outputTokens }: Usage, rates: Rates): number {
  const plain = Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);
  return (
    plain * rates.input +
    cacheReadTokens * rates.cacheRead +
    cacheWriteTokens * rates.cacheWrite +
    outputTokens * rates.output
  );
}
