// The tables of docs/evaluation/statistics.md: node bench/statistics.mjs [TRIALS]
import { createJiti } from 'jiti';

const { BETTER, LOPSIDED, NO_BETTER, promotionRate, worstRate } = await createJiti(import.meta.url).import(
  '../src/improve/stats/simulation.fixture.ts',
);
const SIZES = [6, 20, 40, 200];
const trials = Number(process.argv[2] ?? 4000);

const row = (name, rateAt) =>
  console.log(`| ${name} | ${SIZES.map((n) => `${(100 * rateAt(n)).toFixed(1)}%`).join(' | ')} |`);
const head = (title) =>
  console.log(`\n| ${title} | ${SIZES.map((n) => `n = ${n}`).join(' | ')} |\n|---|--:|--:|--:|--:|`);

head('Worst case, exactly');
row('Pass/fail, no difference', worstRate);
for (const margin of [0.01, 0.05, 0.1, 0.2])
  row(`Cheaper, but worse by a margin of ${margin}`, (n) => worstRate(n, margin));

for (const [title, scenarios] of Object.entries({
  'False promotions': NO_BETTER,
  Power: BETTER,
  'Equal means': LOPSIDED,
})) {
  head(title);
  for (const [name, draw] of Object.entries(scenarios)) row(name, (n) => promotionRate(draw, n, trials));
}
