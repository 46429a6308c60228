import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../../test/harness.js';
import { bench } from './bench.fixture.js';
import { scoresOf } from './index.js';

test('variants are measured on every case, and a second run pays for nothing', async () => {
  const { run, provider, workspaces } = await bench(({ system }) => (system.includes('Say yes') ? 'yes' : 'no'));
  const suite = {
    cases: ['a', 'b'].map((id) => ({ id, task: `Question ${id}`, graders: [{ equals: 'yes' }] })),
    variants: [
      { name: 'plain', profile: {} },
      { name: 'told', profile: { prompt: { instructions: 'Say yes' } } },
    ],
    repetitions: 2,
  };
  const first = await run(suite);
  expect(first.attempts.map(({ score }) => score)).toEqual([0, 0, 0, 0, 1, 1, 1, 1]);
  expect(scoresOf(first, 'told').get('b')).toMatchObject({ score: 1, costUsd: expect.any(Number) });
  expect(readdirSync(workspaces)).toEqual([]);
  expect(await run(suite)).toEqual(first);
  expect(provider.requests).toHaveLength(8);
});

test('a command grader gets its files only after the agent has stopped', async () => {
  const { one, results } = await bench([call('list_files', { path: '.' }), 'Done.']);
  const graders = [{ command: './check', files: { check: { text: 'grep -q 1 a.txt', executable: true } } }];
  const attempt = await one({ files: { 'a.txt': '1' }, graders }, { keep: true });
  expect(attempt.status).toBe('passed');
  expect(results()[0].text).not.toContain('check');
  expect(existsSync(join(attempt.workspace, 'check'))).toBe(true);
});
