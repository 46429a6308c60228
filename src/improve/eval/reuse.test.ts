import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { call, put, scratch } from '../../../test/harness.js';
import { defineTool } from '../../index.js';
import { bench, cases, REFUSED } from './bench.fixture.js';
import { digestOfCode } from './code-files.js';
import { digestOfSetting } from './score-inputs.js';

const lookup = (run, more = {}) =>
  defineTool({ name: 'lookup', description: 'Looks.', input: z.object({}), effect: 'read', run, ...more });
const relaying = ({ results }) => results[0]?.text ?? call('lookup');
const scores = ({ attempts }) => attempts.map(({ score }) => score);

test('a finished score is not reused once what a tool closes over may have changed, nor is its cost held against the cap', async () => {
  const usage = { inputTokens: 50_000, outputTokens: 1 };
  const { run } = await bench(({ results }) => (results.length ? { text: results[0].text, usage } : call('lookup')));
  let answer = 'yes';
  const measure = () => run({ cases: cases(1) }, { maxCostUsd: 0.35, runtime: { tools: [lookup(() => answer)] } });
  expect([scores(await measure()), scores(await measure())]).toEqual([[1], [1]]);
  answer = 'broken';
  expect(scores(await measure())).toEqual([0]);
});

test('nor is one that a function graded', async () => {
  const { one } = await bench(() => 'yes');
  let wanted = 'yes';
  const graders = [({ text }) => text === wanted];
  expect((await one({ graders })).score).toBe(1);
  wanted = 'no';
  expect((await one({ graders })).score).toBe(0);
});

test('an attempt that ran none of the tools is reused', async () => {
  const { run, provider } = await bench(() => 'yes');
  for (const _ of [1, 2]) await run({ cases: cases(1) }, { runtime: { tools: [lookup(() => 'unused')] } });
  expect(provider.requests).toHaveLength(1);
});

test("an unfinished evaluation pays for nothing twice, unless a tool's code has changed", async () => {
  let down = true;
  const { run, provider } = await bench((seen) =>
    down && seen.text.includes('Question 1') ? REFUSED : relaying(seen),
  );
  const measure = (tool) => run({ cases: cases(2) }, { runtime: { tools: [lookup(tool)] } });
  const working = () => 'yes';
  expect(scores(await measure(working))).toEqual([1, null]);
  expect(scores(await measure(() => 'broken'))).toEqual([0, null]);
  [down, provider.requests.length] = [false, 0];
  expect(scores(await measure(working))).toEqual([1, 1]);
  expect(provider.requests.filter(({ text }) => text.includes('Question 0'))).toEqual([]);
});

test('the digest of code follows imports by path, through cycles, and leaves out the files that the code writes', () => {
  const folder = scratch({
    'main.mjs': "import './lib/a.js'; appendFileSync('./log', 'x');",
    'lib/a.ts': "export * from '../main.mjs'; const b = require('./b');",
    'lib/b.js': 'one',
  });
  const digest = () => digestOfCode([join(folder, 'main.mjs')]);
  const before = digest();
  put(folder, { log: 'x' });
  expect(digest()).toBe(before);
  put(folder, { 'lib/b.js': 'two' });
  expect(digest()).not.toBe(before);
});

test.each(['hook.sh', 'server.mjs', 'skills/tidy/rules.txt', 'helper.mjs'])(
  'a change to %s is in the digest',
  async (name) => {
    const folder = scratch({
      'hook.sh': '',
      'server.mjs': '',
      'settings.mjs': "import './helper.mjs';",
      'helper.mjs': '',
      'skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies.\n---\nSee rules.txt.\n',
      'skills/tidy/rules.txt': '',
    });
    const defaults = {
      hooks: { turnEnd: [{ command: `sh "${folder}/hook.sh"` }] },
      mcp: { own: { command: 'node', args: ['server.mjs'], cwd: folder } },
    };
    const options = {
      runtime: { defaults, skills: [join(folder, 'skills')] },
      settingsFiles: [`${folder}/settings.mjs`],
    };
    const before = await digestOfSetting(options);
    put(folder, { [name]: 'changed' });
    expect(await digestOfSetting(options)).not.toBe(before);
  },
);

test("so are the opt-in, a tool's effect and approval, and the checks", async () => {
  const run = () => '';
  const all = [
    {},
    { allowEffects: true },
    { runtime: { tools: [lookup(run)] } },
    { runtime: { tools: [lookup(run, { effect: 'write' })] } },
    { runtime: { tools: [lookup(run, { needsApproval: true })] } },
    { runtime: { checks: { tidy: () => true } } },
    { runtime: { checks: { tidy: () => false } } },
  ];
  expect(new Set(await Promise.all(all.map((options) => digestOfSetting(options)))).size).toBe(all.length);
});
