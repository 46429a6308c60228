// Turns an evaluation of the baseline and the candidate into a decision.
import { clip, LonghaulError, plural } from '../../core/index.js';
import { type AttemptResult, deniedCounts, discountDenials, type Evaluation, meansByCase } from '../eval/index.js';
import { comparePaired, meanOf, sumOf } from '../stats/index.js';
import type { MeasurementPlan } from './records.js';
import type { Figures, Measurement } from './types.js';

const MAX_EXAMPLES = 5;

const known = (costs: readonly (number | null)[]): number[] | undefined =>
  costs.every((cost) => cost !== null) ? [...costs] : undefined;

/** Leaving a case out could favour either side, so nothing is decided until every attempt has its score. */
function requireAllScored({ attempts, cases, variants, repetitions, outcome }: Evaluation): void {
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

function summarizeVariant(evaluation: Evaluation, name: string) {
  const byCase = meansByCase(evaluation, name);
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

const examplesOf = (attempts: readonly AttemptResult[]): string[] =>
  attempts.flatMap(({ case: id, denied = [] }) =>
    denied.map(({ tool, input }) => clip(`${id}: ${tool} ${JSON.stringify(input)}`, 200)),
  );

export function measurementOf(
  evaluation: Evaluation,
  { goal, margin, repetitions, earlierTrials }: MeasurementPlan,
): Omit<Measurement, 'sandbox'> {
  requireAllScored(evaluation);
  const attemptsOf = (name: string) => evaluation.attempts.filter(({ variant }) => variant === name);
  const [before, after] = [attemptsOf('baseline'), attemptsOf('candidate')];
  const { attempts, cases, newlyDenied } = discountDenials(before, after);
  const [baseline, candidate] = [
    summarizeVariant(evaluation, 'baseline'),
    summarizeVariant({ ...evaluation, attempts }, 'candidate'),
  ];
  const cheaper = { baseline: baseline.costs, candidate: candidate.costs, margin };
  const spent = known(evaluation.attempts.flatMap(({ costUsd, gradingUsd }) => [costUsd, gradingUsd]));
  const comparison = comparePaired(baseline.scores, candidate.scores, goal === 'cost' ? { cheaper } : {});
  const denied = {
    baseline: deniedCounts(before),
    candidate: deniedCounts(after),
    examples: [...new Set(examplesOf(after))].slice(0, MAX_EXAMPLES),
    discounted: cases,
    onlyCandidate: newlyDenied,
  };
  return {
    goal,
    margin,
    repetitions,
    earlierTrials,
    ...comparison,
    decision: newlyDenied.length && comparison.decision === 'promote' ? 'hold' : comparison.decision,
    denied: evaluation.attempts.some((attempt) => attempt.denied) ? denied : undefined,
    baseline: baseline.figures,
    candidate: candidate.figures,
    scores: evaluation.cases.map((id, index) => [id, baseline.scores[index] ?? 0, candidate.scores[index] ?? 0]),
    spentUsd: spent ? sumOf(spent) : null,
  };
}
