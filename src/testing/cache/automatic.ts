import type { ModelRules } from '../models.js';
import { CHARS_PER_TOKEN, chainHash, type Part, partHeader, sizeOf, tokensOf } from '../prompt.js';
import { NO_USAGE } from '../script.js';
import { type Cache, MINUTE, type Quote } from './store.js';

/** Inside a block, prefixes are compared in steps of this many tokens. */
const STEP = 128;
const STEP_CHARS = STEP * CHARS_PER_TOKEN;

interface Request {
  scope: string;
  parts: Part[];
  /** Cache hits are rounded down to a multiple of this many tokens. */
  unit?: number;
  lifetime?: number;
}

/**
 * Prices a prompt in a cache without marks. Writes cost no extra, and the longest prefix shared with an earlier prompt
 * is read.
 */
export function quoteAutomatic(cache: Cache, rules: ModelRules, request: Request): Quote {
  const { scope, parts, unit = 1, lifetime = 30 * MINUTE } = request;
  const prefixes = [...hashSteps(parts, scope)].filter(({ end }) => end >= rules.minimum);
  const shared = prefixes.findLast(({ hash }) => cache.lifetime(hash) !== undefined)?.end ?? 0;
  return {
    tariff: { read: rules.read, write: 1, longWrite: 1 },
    usage: { ...NO_USAGE, inputTokens: sizeOf(parts), cacheReadTokens: shared - (shared % unit) },
    commit() {
      for (const { hash } of prefixes) cache.keep(hash, lifetime);
    },
  };
}

function* hashSteps(parts: Part[], scope: string): Generator<{ hash: string; end: number }> {
  let hash = scope;
  let start = 0;
  for (const part of parts) {
    hash = chainHash(hash, partHeader(part));
    const steps = Math.floor(part.text.length / STEP_CHARS);
    for (let step = 1; step <= steps; step++) {
      hash = chainHash(hash, part.text.slice((step - 1) * STEP_CHARS, step * STEP_CHARS));
      yield { hash, end: start + step * STEP };
    }
    hash = chainHash(hash, part.text.slice(steps * STEP_CHARS));
    start += tokensOf(part);
    yield { hash, end: start };
  }
}
