import { defineConfig } from 'vitest/config';

const REAL = '**/*.real.test.ts';
const CLUSTER = '**/*.cluster.test.ts';

export default defineConfig({
  test: {
    maxWorkers: '100%',
    projects: [
      {
        test: {
          name: 'quick',
          include: ['{src,test}/**/*.test.ts'],
          exclude: [REAL, CLUSTER],
          isolate: false,
          unstubEnvs: true,
          testTimeout: 60_000,
        },
      },
      { test: { name: 'real', include: [`{src,test}/${REAL}`], testTimeout: 600_000, hookTimeout: 300_000 } },
      { test: { name: 'cluster', include: [`{src,test}/${CLUSTER}`], testTimeout: 240_000, hookTimeout: 120_000 } },
    ],
  },
});
