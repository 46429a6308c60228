import type { Usage } from '../script.js';

export const MINUTE = 60_000;
const FIRST_SWEEP = 4096;

/** Prices, as multiples of one plain input token. */
export interface CacheRates {
  read: number;
  write: number;
  longWrite: number;
}

/** What a prompt would cost now. The cache is unchanged until `commit`. */
export interface Quote {
  usage: Usage;
  tariff: CacheRates;
  commit(): void;
}

/** The cache as one request finds it. Lifetimes run from the arrival of that request. */
export interface Cache {
  /** The lifetime of a live entry, in milliseconds. */
  lifetime(hash: string): number | undefined;
  keep(hash: string, lifetime: number): void;
}

export class CacheStore {
  readonly #entries = new Map<string, { lifetime: number; expires: number }>();
  #sweepAt = FIRST_SWEEP;

  at(now: number): Cache {
    if (this.#entries.size >= this.#sweepAt) this.#sweep(now);
    return {
      lifetime: (hash) => {
        const entry = this.#entries.get(hash);
        return entry && entry.expires > now ? entry.lifetime : undefined;
      },
      keep: (hash, lifetime) => {
        const expires = now + lifetime;
        if (expires >= (this.#entries.get(hash)?.expires ?? 0)) this.#entries.set(hash, { lifetime, expires });
      },
    };
  }

  #sweep(now: number): void {
    for (const [hash, { expires }] of this.#entries) if (expires <= now) this.#entries.delete(hash);
    this.#sweepAt = Math.max(FIRST_SWEEP, this.#entries.size * 2);
  }
}

export function costOf(usage: Usage, tariff: CacheRates): number {
  const { inputTokens, cacheReadTokens: read, cacheWriteTokens: written, longWriteTokens: long } = usage;
  return inputTokens - read - written + read * tariff.read + (written - long) * tariff.write + long * tariff.longWrite;
}
