// Tokens and dollars, for the status line and the commands.

import type { Usage } from '../../../journal/index.js';
import { dollars, percent } from '../../../report/index.js';
import type { Overview } from '../../../runtime/index.js';

export function tokens(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${(count / 1000).toFixed(1)}k` : `${(count / 1e6).toFixed(2)}M`;
}

export const cacheShare = ({ inputTokens, cacheReadTokens }: Usage): string => percent(cacheReadTokens, inputTokens);

export function costOf({ costUsd, knownCostUsd }: Pick<Overview, 'costUsd' | 'knownCostUsd'>): string {
  if (costUsd !== null) return dollars(costUsd);
  return knownCostUsd > 0 ? `≥ ${dollars(knownCostUsd)}` : 'cost unknown';
}

export function ago(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return minutes < 1 ? 'just now' : `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}
