// From an evaluation of the baseline and the candidate to a decision.
import { clip, LonghaulError, plural } from '../../core/index.js';
import { type Evaluation, scoresOf } from '../eval/index.js';
import { comparePaired, meanOf, sumOf } from '../stats/index.js';
import type { Terms } from './records.js';
import type { Figures, Measurement } from './types.js';

const known = (costs: readonly (number | null)[]): number[] | undefined =>
  costs.every((cost) => cost !== null) ? [...costs] : undefined;

/** Leaving a case out could favour either side, so nothing is decided until every attempt has its score. */
function requireWhole({ attempts, cases, variants, repetitions, outcome }: Evaluation): void {
  const unscored = attempts.filter(({ score }) => score === null);
  const missing = cases.length * variants.length * repetitions - attempts.length + unscored.length;
  if (missing === 0) return;
  const [first] = unscored;
  const causes = {
    interrupted: 'it was interrupted',
    exhausted: 'the cap on cost was reached',
    succeeded: clip(
      `${first?.status.replace('_', ' ')} on ${first?.case}: ${first?.error?.message ?? first?.feedback}`,
      400,
    ),
  };
  throw new LonghaulError(
    `measurement_${outcome === 'succeeded' ? 'failed' : outcome}`,
    `Nothing is proposed, since there is no score for ${plural(missing, 'attempt')}: ${causes[outcome]}\nPropose again to run only what is missing.`,
  );
}

function sideOf(evaluation: Evaluation, name: string) {
  const byCase = scoresOf(evaluation, name);
  const rows = evaluation.cases.flatMap((id) => byCase.get(id) ?? []);
  const [scores, costs] = [rows.map(({ score }) => score), rows.map(({ costUsd }) => costUsd)];
  const all = known(costs);
  const figures: Figures = {
    model: evaluation.variants.find((variant) => variant.name === name)?.model ?? '',
    quality: meanOf(scores),
    costUsd: all ? meanOf(all) : null,
    seconds: meanOf(rows.map(({ seconds }) => seconds)),
  };
  return { scores, costs, figures };
}

export function measurementOf(
  evaluation: Evaluation,
  { goal, margin, repetitions, earlierTrials }: Terms,
): Omit<Measurement, 'sandbox'> {
  requireWhole(evaluation);
  const [baseline, candidate] = [sideOf(evaluation, 'baseline'), sideOf(evaluation, 'candidate')];
  const cheaper = { baseline: baseline.costs, candidate: candidate.costs, margin };
  const spent = known(evaluation.attempts.flatMap(({ costUsd, gradingUsd }) => [costUsd, gradingUsd]));
  return {
    goal,
    margin,
    repetitions,
    earlierTrials,
    ...comparePaired(baseline.scores, candidate.scores, goal === 'cost' ? { cheaper } : {}),
    baseline: baseline.figures,
    candidate: candidate.figures,
    scores: evaluation.cases.map((id, index) => [id, baseline.scores[index] ?? 0, candidate.scores[index] ?? 0]),
    spentUsd: spent ? sumOf(spent) : null,
  };
}
