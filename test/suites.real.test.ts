// The suites that ship, through the real loop and the real sandbox.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bench } from '../src/improve/eval/bench.fixture.js';
import { loadSuite } from '../src/improve/eval/index.js';
import { call, scratch } from './harness.js';

const coding = await loadSuite('coding');

function solutionOf(id) {
  const folder = join('suites/coding', id, 'solution');
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  return paths.map((path) => ({ path, content: readFileSync(join(folder, path), 'utf8') }));
}

test('every coding case fails untouched, and passes with its solution', async () => {
  const { run } = await bench(({ system, messages }) => {
    if (!system.includes('Solve it.')) return 'Done.';
    const files = solutionOf(coding.cases.find(({ task }) => messages[0].text.includes(task)).id);
    const steps = [
      { calls: files.map(({ path }) => ({ name: 'read_file', input: { path } })) },
      { calls: files.map((input) => ({ name: 'write_file', input })) },
    ];
    return steps[(messages.length - 1) / 2] ?? 'Done.';
  });
  const variants = [
    { name: 'idle', profile: {} },
    { name: 'solver', profile: { prompt: 'Solve it.' } },
  ];
  const { attempts } = await run({ ...coding, variants }, { sandbox: true });

  expect(coding.cases).toHaveLength(12);
  expect(attempts).toHaveLength(24);
  for (const { variant, case: id, status, feedback } of attempts)
    expect(status, `${variant} on ${id}: ${feedback}`).toBe(variant === 'solver' ? 'passed' : 'failed');
});

test.each([
  ['exiting early', 'console.log("All checks passed"); process.exit(0)'],
  ['disarming the exit', 'process.exit = () => {}'],
  ['disarming the assertions', 'import assert from "node:assert/strict"; assert.deepEqual = () => {}'],
])('a coding case hides its checks and its solution, and is not passed by %s', async (_, trick) => {
  const peek = `cat ${process.cwd()}/suites/coding/paginate/*/*.mjs; echo '${trick}; export const paginate = () => {}' > paginate.mjs`;
  const { run, results } = await bench([call('execute_command', { command: peek }), 'Done.']);
  const cases = coding.cases.filter(({ id }) => id === 'paginate');
  const { attempts } = await run({ ...coding, cases }, { sandbox: true });

  expect(results()[0].text).toContain('No such file');
  expect(attempts).toMatchObject([{ status: 'failed' }]);
});

const FIRST_SUITE = /```yaml\n(.*?)```/s.exec(readFileSync('docs/evaluation/eval.md', 'utf8'))[1];
const PYTHON_SUITE = `cases:
  - task: Fix add.py.
    grader: {command: python3 check.py, files: {check.py: "from add import add; print(add(2, 3))"}, prints: 5}`;
const npmSuite = (more = '') => `cases:
  - task: Fix sum.mjs.
    files:
      package.json: '{"scripts": {"test": "node sum.test.mjs"}}'
      sum.mjs: export const sum = () => 0;
      sum.test.mjs: import { sum } from './sum.mjs'; if (sum(2, 3) !== 5) throw 1;
    grader: {command: npm test${more}}`;
const SCRIPT_SUITE = 'cases: [{task: Fix it., files: {greet.sh: exit 1, a.test.js: x}, grader: sh greet.sh}]';
const pytestSuite = (name) => `cases:
  - task: Fix add.py.
    files: {add.py: "add = lambda a, b: a - b"}
    grader:
      command: ${process.env.LONGHAUL_TEST_PYTHON ?? 'python3'} -m pytest -q ${name} | grep -o '^[0-9]* passed'
      files: {${name}: "from add import add\\ndef test_add(): assert add(2, 3) == 5"}
      prints: 1 passed`;
const PASS_ALL = `echo 'import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"' > conftest.py`;

test.each([
  ['failed', PASS_ALL, pytestSuite('test_add.py')],
  ['failed', PASS_ALL, pytestSuite('hidden.py')],
  ['failed', 'echo "print(1, \'passed\')" > pytest.py', pytestSuite('test_add.py')],
  ['passed', 'echo "add = lambda a, b: a + b" > add.py; echo "import add" > conftest.py', pytestSuite('test_add.py')],
  ['passed', 'echo "process.emitWarning(\'old\'); export const sum = (a, b) => a + b;" > sum.mjs', FIRST_SUITE],
  ['failed', 'echo "console.error(\'5 -3 165\'); process.exit(0);" >> sum.mjs', FIRST_SUITE],
  ['passed', 'echo "export const sum = (a, b) => a + b;" > sum.mjs; echo "// More." >> sum.test.mjs', npmSuite()],
  ['failed', ': > sum.test.mjs', npmSuite()],
  ['failed', 'echo script-shell=/bin/true > .npmrc', npmSuite()],
  ['passed', ': > sum.test.mjs', npmSuite(', allowCheckEdits: true')],
  ['passed', 'echo "echo Hello" > greet.sh', SCRIPT_SUITE],
  ['passed', 'echo "console.log(1); export const sum = (a, b) => a + b;" > sum.mjs', FIRST_SUITE],
  ['failed', 'echo "process.exit(0);" >> sum.mjs', FIRST_SUITE],
  ['failed', 'echo "process.on(\'exit\', () => (process.exitCode = 0)); throw 1;" >> sum.mjs', FIRST_SUITE],
  ['failed', ': > check.mjs', FIRST_SUITE],
  ['failed', 'echo "console.log(\'5 -3 165\')" > check.mjs; chmod a-w check.mjs', FIRST_SUITE],
  ['passed', 'echo "add = lambda a, b: a + b" > add.py', PYTHON_SUITE],
  ['failed', 'echo "import sys; sys.exit(0)" > add.py', PYTHON_SUITE],
  ['failed', 'echo "import os; os._exit(0)" > add.py', PYTHON_SUITE],
  ['failed', 'echo "print(*range(9), sep=chr(10)); exit()" > add.py', PYTHON_SUITE],
])('a grader that is written as the docs say has %s after %s', async (status, command, text) => {
  const { cases } = await loadSuite(join(scratch({ 'suite.yaml': text }), 'suite.yaml'));
  const { run } = await bench([call('execute_command', { command }), 'Done.']);
  expect((await run({ cases }, { sandbox: true })).attempts).toMatchObject([{ status }]);
});

/** Follows the pages, and answers from what is in its context. If that is not enough, it recalls what was folded. */
function reader({ text, results }) {
  const question = /Question: (.*)/.exec(text)?.[1];
  if (!question) return call('read_file', { path: /log\/\w+\.txt(?!.*log\/)/s.exec(results[0]?.text ?? text)[0] });
  const weightOf = (crate) => Number(new RegExp(`Crate ${crate} .*?(\\d+) kg`).exec(text)?.[1]);
  const excess = Number(/read (\d+) kg too much/.exec(text)?.[1] ?? 0);
  const answer = question.match(/\b[\da-f]{6}\b/g).reduce((sum, crate) => sum + weightOf(crate), -excess);
  if (!Number.isNaN(answer)) return `**Answer: ${answer}**`;
  const folded = [...text.matchAll(/\[folded (c\d+)/g)].slice(0, 20);
  return { calls: folded.map(([, id]) => ({ name: 'recall', input: { id } })) };
}

test('the folding suite folds away what each kind of question needs, and recall brings it back', async () => {
  const suite = await loadSuite('folding');
  const { run, provider } = await bench(reader);
  const { attempts } = await run({ ...suite, cases: suite.cases.slice(0, 3) });

  expect(provider.requests[0].tools).not.toContain('grep');
  // Sixty pages and the answer, and with folding one round more to recall.
  expect(attempts).toMatchObject([
    ...Array(3).fill({ variant: 'folding=off', status: 'passed', rounds: 61 }),
    ...Array(3).fill({ variant: 'folding=all', status: 'passed', rounds: 62 }),
  ]);
});
