// Describes a worker's ending and its bill, for its lead and for the user.

import { cutToFit } from '../context/index.js';
import { amountsOf, costUsdOf, type Settlement } from '../conversation/index.js';
import { describeAmount, plural } from '../core/index.js';
import type { Ending, KeptFiles, TurnSummary } from '../journal/index.js';

export const MAX_ANSWER_CHARS = 8000;
/** A patch may be this long, as a share of the limit on the worker's answer. */
const PATCH_SHARE = 0.4;
const MAX_KEPT_NAMED = 10;

export function describeEnding({ outcome, checked, failedIn }: Ending): string {
  if (outcome === 'succeeded') return checked ? 'succeeded, checked' : 'succeeded, unchecked';
  const where = { start: 'before starting', work: 'in the work', check: 'in the check', service: 'in a service' };
  return failedIn ? `failed ${where[failedIn]}` : outcome;
}

export function describeSpend(bill: TurnSummary['bill']): string {
  const cost = costUsdOf(bill);
  return `${plural(bill.rounds, 'round')}, ${cost === null ? describeAmount('tokens', amountsOf(bill).tokens) : describeAmount('usd', cost)}`;
}

function describeKept({ folder, files, count }: KeptFiles): string {
  const more = count > MAX_KEPT_NAMED ? ` and ${count - MAX_KEPT_NAMED} more` : '';
  return `Git-ignored files that it made and no patch holds are kept for the user in ${folder}: ${files.slice(0, MAX_KEPT_NAMED).join(', ')}${more}.`;
}

export function describeSettlement(
  { worker, key, summary, patch, kept }: Settlement,
  maxChars = MAX_ANSWER_CHARS,
): string {
  const { ending, text, bill } = summary;
  return [
    `Worker ${worker} (${key}) ${describeEnding(ending)}; ${describeSpend(bill)}.`,
    ending.error && `${ending.error.code}: ${ending.error.message}`,
    cutToFit(text, maxChars, undefined),
    kept && describeKept(kept),
    patch === '' && !kept && 'It changed no file.',
    patch && `Its patch, not yet applied:\n${cutToFit(patch, maxChars * PATCH_SHARE, undefined)}`,
  ]
    .filter(Boolean)
    .join('\n');
}

/** The form in which a code-mode program receives a settlement. */
export function valueOfSettlement({ worker, key, summary, patch, kept }: Settlement) {
  const { outcome, checked, error, failedIn, output } = summary.ending;
  return {
    type: 'settled',
    id: worker,
    key,
    outcome,
    checked,
    error,
    failedIn,
    output,
    text: summary.text,
    costUsd: costUsdOf(summary.bill),
    patch,
    kept: kept && { ...kept },
  };
}
