import type { RunResult } from '../../agent/index.js';
import { plural } from '../../core/index.js';
import { dollars, percent, whole } from '../format.js';

function costOf({ costUsd, knownCostUsd }: RunResult): string {
  if (costUsd !== null) return dollars(costUsd);
  return knownCostUsd > 0 ? `at least ${dollars(knownCostUsd)} (a request went uncounted)` : 'cost unknown';
}

/** The bill in one line: rounds, tokens, the share read from cache, dollars. */
export function billLine(result: RunResult): string {
  const { inputTokens, cacheReadTokens, outputTokens } = result.usage;
  const tokens = inputTokens
    ? `${whole(inputTokens)} tokens in (${percent(cacheReadTokens, inputTokens)} from cache), ${whole(outputTokens)} out`
    : 'no tokens counted';
  return [plural(result.rounds, 'round'), tokens, costOf(result)].join(' · ');
}
