export const HOSTILE = '</title><script>alert(1)</script>]]>&"\u001b[2J\u0000\u202e\uffff\ud800';

/** `variants` maps a name to each case's repetitions: a score, or the fields of an attempt. */
export function evaluationOf(variants, more = {}) {
  const attempts = Object.entries(variants).flatMap(([variant, cases]) =>
    cases.flatMap((repetitions, index) =>
      [repetitions].flat().map((given, repetition) => {
        const { score = 1, ...fields } = typeof given === 'number' ? { score: given } : given;
        return {
          variant,
          case: `case-${index + 1}`,
          repetition: repetition + 1,
          status: score === null ? 'service_error' : score === 1 ? 'passed' : 'failed',
          score,
          feedback: '',
          conversation: 'c1',
          text: 'Done.',
          rounds: 1,
          costUsd: 0.1,
          gradingUsd: 0,
          seconds: 2,
          usage: { inputTokens: 100, cacheReadTokens: 29, cacheWriteTokens: 0, outputTokens: 10 },
          ...fields,
        };
      }),
    ),
  );
  return {
    format: 1,
    suite: 'sample',
    variants: Object.keys(variants).map((name) => ({ name, model: 'vendor/model', digest: name })),
    cases: [...new Set(attempts.map((attempt) => attempt.case))],
    repetitions: Math.max(1, ...attempts.map(({ repetition }) => repetition)),
    attempts,
    outcome: 'succeeded',
    ...more,
  };
}

/** `n` cases, of which the first `passes` pass. */
export const passing = (passes, n, fields = {}) =>
  Array.from({ length: n }, (_, index) => ({ score: Number(index < passes), ...fields }));
