import type { AttemptResult, Evaluation } from './types.js';

interface CaseMeans {
  score: number;
  /** The cost is null if the cost of any repetition is unknown. */
  costUsd: number | null;
  seconds: number;
}

/** The sum is null, meaning unknown, if any amount is null. */
export const sumIfKnown = (amounts: readonly (number | null)[]): number | null =>
  amounts.reduce<number | null>((sum, amount) => (sum === null || amount === null ? null : sum + amount), 0);

/** Averages each case's scored repetitions. A case with no scored repetition is left out. */
export function meansByCase({ attempts }: Pick<Evaluation, 'attempts'>, variant: string): Map<string, CaseMeans> {
  const byCase = new Map<string, AttemptResult[]>();
  for (const attempt of attempts) {
    if (attempt.variant !== variant || attempt.score === null) continue;
    const scored = byCase.get(attempt.case) ?? [];
    scored.push(attempt);
    byCase.set(attempt.case, scored);
  }
  return new Map(
    [...byCase].map(([id, scored]) => {
      const meanOf = (name: keyof CaseMeans) => {
        const sum = sumIfKnown(scored.map((attempt) => attempt[name]));
        return sum === null ? null : sum / scored.length;
      };
      return [id, { score: meanOf('score') ?? 0, costUsd: meanOf('costUsd'), seconds: meanOf('seconds') ?? 0 }];
    }),
  );
}
