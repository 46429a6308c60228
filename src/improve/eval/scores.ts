import type { AttemptResult, Evaluation } from './types.js';

interface CaseMeans {
  score: number;
  /** Null if that of any repetition is unknown. */
  costUsd: number | null;
  seconds: number;
}

/** Unknown if any part is. */
export const totalOf = (amounts: readonly (number | null)[]): number | null =>
  amounts.reduce<number | null>((sum, amount) => (sum === null || amount === null ? null : sum + amount), 0);

/** By case, the means over its scored repetitions. A case that has none is left out. */
export function scoresOf({ attempts }: Pick<Evaluation, 'attempts'>, variant: string): Map<string, CaseMeans> {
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
        const sum = totalOf(scored.map((attempt) => attempt[name]));
        return sum === null ? null : sum / scored.length;
      };
      return [id, { score: meanOf('score') ?? 0, costUsd: meanOf('costUsd'), seconds: meanOf('seconds') ?? 0 }];
    }),
  );
}
