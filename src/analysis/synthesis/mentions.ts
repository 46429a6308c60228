// Finds the PMIDs and numbers in a model's prose, because a reader trusts them as much as those in a list.
import { cellMatches } from './evidence.js';
import type { Evidence } from './stored.js';

const LABELLED_PMIDS =
  /\b(?:PMIDs?|PubMed IDs?|pubmed\.ncbi\.nlm\.nih\.gov|nih\.gov\/pubmed)[\s:#=*_`/([]{0,6}\d+(?:(?:[,;/] ?| and |, and )\d{5,})*/gi;
const POWER_OF_TEN = /(?<=\d) ?[×x] ?10\^(?=[-+]?\d)/g;
/** Matches numbers, but not the digits in a name such as IL-17, log2 or 16S, nor the level of a confidence interval. */
const NUMBER =
  /(?<![\w.]|[a-z]-)-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[-+]?\d+)?(?!\w|\.\d|% (?:CI|confidence|credible))/gi;

export const findPmids = (text: string): string[] => [
  ...new Set((text.match(LABELLED_PMIDS) ?? []).flatMap((mention) => mention.match(/\d+/g) ?? [])),
];

/**
 * Returns the numbers in `text` that no cell of `evidence` holds. Single digits are skipped: they count groups and
 * samples.
 */
export function uncheckedNumbers(text: string, evidence: readonly Evidence[]): string[] {
  const cells = evidence
    .flatMap(({ cell, value }) => [cell, String(value)])
    // The sign is optional, since "it fell by 4.6" refers to -4.6.
    .flatMap((cell) => [cell, cell.replace(/^-/, '')])
    .map((cell) => ({ text: cell, value: Number(cell) }));
  const plain = text.replace(LABELLED_PMIDS, '').replaceAll('−', '-').replace(POWER_OF_TEN, 'e');
  return [...new Set(plain.match(NUMBER))].filter(
    (number) => number.length > 1 && !cells.some((cell) => cellMatches(cell, number.replaceAll(',', ''))),
  );
}
