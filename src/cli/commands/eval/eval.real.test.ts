import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BIN, launch } from '../../../../test/command.js';
import { call, eventually, OPUS, world } from '../../../../test/harness.js';

const QUIZ =
  'cases:\n  - {id: a, task: First?, grader: {equals: "yes"}}\n  - {id: b, task: Second?, grader: {equals: "yes"}}\n';

async function evaluating(script, files = {}) {
  const place = await world({ script, files: { 'quiz.yaml': QUIZ, ...files }, env: { LONGHAUL_MODEL: OPUS } });
  const begin = (...args) => launch([process.execPath, BIN, 'eval', ...args], { cwd: place.root, env: place.env });
  return { ...place, begin, longhaul: (...args) => begin(...args).ended };
}

test('two profiles are compared in every format, paid for once, and held to a threshold', async () => {
  const script = ({ system }) => (system.includes('Say yes') ? 'yes' : 'no');
  const { longhaul, provider, read } = await evaluating(script, { 'old.md': 'Say no.', 'new.md': 'Say yes.' });
  const both = ['quiz.yaml', '--profile', 'old.md', '--profile', 'new.md'];
  const first = await longhaul(...both, '--junit', 'out/junit.xml', '--html', 'out/board.html');
  expect(first).toMatchObject({ code: 0, stderr: expect.stringMatching(/\[\d\/4\] failed: a #1 · profile=old/) });
  expect(first.stdout).toMatch(/profile=new +100%.*\nprofile=old +0%/s);
  expect(read('out/junit.xml').match(/<failure/g)).toHaveLength(2);
  expect(read('out/board.html')).toContain('<svg');

  const second = await longhaul(...both, '--json', '--min-score', '0.5');
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('profile=old is below 0.5') });
  expect(JSON.parse(second.stdout)).toMatchObject({ rows: [{ quality: 1 }, { quality: 0 }], attempts: { length: 4 } });
  expect(provider.requests).toHaveLength(4);

  await longhaul(...both, '--fresh', '--case', 'a*');
  expect(provider.requests).toHaveLength(6);
});

test.each([
  ['SIGINT', { code: 130 }],
  ['SIGKILL', { signal: 'SIGKILL' }],
])('after %s the same command goes on, and repeats no effect', async (signal, ending) => {
  const script = [call('execute_command', { command: 'echo once >> log' }), { fail: 'stall' }, 'Done.'];
  const suite = 'cases: [{task: Log it., grader: \'test "$(cat log)" = once\'}]';
  const { begin, longhaul, provider } = await evaluating(script, { 'log.yaml': suite });
  const { child, ended } = begin('log.yaml');
  await eventually(() => expect(provider.requests).toHaveLength(2));
  child.kill(signal);
  expect(await ended).toMatchObject(ending);
  expect((await longhaul('log.yaml', '--min-score', '1')).code).toBe(0);
  expect(provider.requests).toHaveLength(3);
});

test('the exit code tells a cap from an outage and from bad usage', async () => {
  const { longhaul, provider, root } = await evaluating(() => ({ fail: { status: 401 } }));
  expect(await longhaul('quiz.yaml', '--max-cost', '0')).toMatchObject({ code: 3 });
  expect(await longhaul('quiz.yaml', '--junit', 'quiz.yaml')).toMatchObject({ code: 2 });
  expect([provider.requests, readFileSync(join(root, 'quiz.yaml'), 'utf8')]).toEqual([[], QUIZ]);
  expect(await longhaul('quiz.yaml')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('2 attempts ended in an error'),
  });
});

test("LONGHAUL_MODEL beats a profile's model, as it does in a run, and says so", async () => {
  const { longhaul } = await evaluating(() => 'yes', { 'small.yaml': 'model: {default: anthropic/claude-haiku-4-5}' });
  const { stdout, stderr } = await longhaul('quiz.yaml', '--profile', 'small.yaml', '--case', 'a', '--json');
  expect(JSON.parse(stdout).rows).toMatchObject([{ model: OPUS }]);
  expect(stderr).toContain("in place of a profile's model");
});
