// The tables of docs/statistics.md: node bench/statistics.mjs [TRIALS]
import { createJiti } from 'jiti';

const { promotionRate, ...groups } = await createJiti(import.meta.url, { interopDefault: false }).import(
  '../src/improve/stats/simulation.fixture.ts',
);
const SIZES = [6, 20, 40, 200];
const trials = Number(process.argv[2] ?? 10_000);

for (const [group, scenarios] of Object.entries(groups)) {
  console.log(`\n| ${group} | ${SIZES.map((n) => `n = ${n}`).join(' | ')} |\n|---|${'--:|'.repeat(SIZES.length)}`);
  for (const [name, draw] of Object.entries(scenarios))
    console.log(
      `| ${name} | ${SIZES.map((n) => `${(100 * promotionRate(draw, n, trials)).toFixed(1)}%`).join(' | ')} |`,
    );
}
