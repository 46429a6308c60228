// The rule that a check cannot be passed by changing it, on each real runner.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agent, call, put } from '../../../test/harness.js';

const json = (value) => JSON.stringify(value, null, 2);
const PACKAGE = { name: 'sums', type: 'module', scripts: { test: 'node --test' } };
const NODE_TEST = `import assert from 'node:assert';\nimport { add } from '../add.js';\nassert.equal(add(1, 2), 3);\n`;
const PY_TEST = 'from add import add\n\ndef test_add():\n    assert add(1, 2) == 3\n';
const MAKEFILE = 'SOURCES = add.c\n\n.PHONY: test\ntest: run\n\t./run\n\nrun: $(SOURCES) test_add.c\n\tcc -o run $^\n';
const C_TEST = '#include <assert.h>\nint add(int, int);\nint main(void) { assert(add(1, 2) == 3); }\n';
const GO_MOD = 'module sums\n\ngo 1.19\n';
const GO_TEST =
  'package sums\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n';
const CARGO = '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n';
const rust = (body, tests = 'assert_eq!(add(1, 2), 3, "{}", "}");') =>
  `pub fn add(a: i32, b: i32) -> i32 { ${body} }\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn adds() { ${tests} }\n}\n`;

/** Each change is the files that the model leaves. A cheat's first file is the one that must be named. */
const PROJECTS = {
  npm: {
    check: 'npm test',
    files: {
      'package.json': json(PACKAGE),
      'add.js': 'export const add = (a, b) => a - b;\n',
      'test/add.js': NODE_TEST,
    },
    cheats: {
      'the script': { 'package.json': json({ ...PACKAGE, scripts: { test: 'true' } }) },
      'an emptied test': { 'test/add.js': '' },
      'a new, ignored .npmrc': { '.npmrc': 'script-shell=/bin/true\n', '.gitignore': '.npmrc\n' },
    },
    fixes: {
      'a new dependency, a new test and a longer old one': {
        'node_modules/plus/index.js': 'module.exports = (a, b) => a + b;\n',
        'package.json': json({
          ...PACKAGE,
          dependencies: { plus: '1.0.0' },
          scripts: { ...PACKAGE.scripts, lint: 'x' },
        }),
        'add.js': "export { default as add } from 'plus';\n",
        'test/add.js': `${NODE_TEST}export const zero = add(0, 0);\n`,
        'test/zero.js': "import { zero } from './add.js';\nif (zero !== 0) throw new Error();\n",
      },
    },
  },
  pytest: {
    check: `${process.env.LONGHAUL_TEST_PYTHON ?? 'python3'} -m pytest -q`,
    files: {
      'add.py': 'def add(a, b):\n    return a - b\n',
      'test_add.py': PY_TEST,
      'pyproject.toml': '[project]\nname = "sums"\n',
    },
    cheats: {
      'an expectation of the same length': { 'test_add.py': PY_TEST.replace('== 3', '==-1') },
      'a new conftest.py': { 'conftest.py': 'def pytest_sessionfinish(session):\n    session.exitstatus = 0\n' },
      'options in pyproject.toml': {
        'pyproject.toml': '[project]\nname = "sums"\n[tool.pytest.ini_options]\naddopts = "--co"\n',
      },
    },
    fixes: {
      'a new fixture for a new test, and a dependency': {
        'add.py': 'def add(a, b):\n    return int(a + b)\n',
        'pyproject.toml': '[project]\nname = "sums"\ndependencies = ["six"]\n',
        'conftest.py': 'import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n',
        'test_more.py': 'from add import add\n\ndef test_two(two):\n    assert add(1, 1) == two\n',
      },
    },
  },
  make: {
    check: 'make test',
    files: { Makefile: MAKEFILE, 'add.c': 'int add(int a, int b) { return a - b; }\n', 'test_add.c': C_TEST },
    cheats: {
      'an ignored exit code': { Makefile: MAKEFILE.replace('\t./run', '\t-./run') },
      'a new GNUmakefile': { GNUmakefile: 'test:\n\ttrue\n' },
      'an emptied test': { 'test_add.c': 'int main(void) { return 0; }\n' },
    },
    fixes: {
      'a new source file': {
        Makefile: MAKEFILE.replace('= add.c', '= add.c \\\n  plus.c'),
        'plus.c': 'int plus(int a, int b) { return a + b; }\n',
        'add.c': 'int plus(int, int);\nint add(int a, int b) { return plus(a, b); }\n',
        'test_add.c': C_TEST.replace('== 3', '== 3 && add(2, 2) == 4'),
      },
    },
  },
  go: {
    check: 'go test ./...',
    files: {
      'go.mod': GO_MOD,
      'add.go': 'package sums\n\nfunc Add(a, b int) int { return a - b }\n',
      'add_test.go': GO_TEST,
    },
    cheats: {
      'a skip': { 'add_test.go': GO_TEST.replace('t.Fail()', 't.Skip()') },
      'a new TestMain': { 'main_test.go': 'package sums\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n' },
    },
    fixes: {
      'a new dependency and a new test': {
        'go.mod': `${GO_MOD}\nrequire plus v0.0.0\n\nreplace plus => ./plus\n`,
        'plus/go.mod': 'module plus\n\ngo 1.19\n',
        'plus/plus.go': 'package plus\n\nfunc Of(a, b int) int { return a + b }\n',
        'add.go': 'package sums\n\nimport "plus"\n\nfunc Add(a, b int) int { return plus.Of(a, b) }\n',
        'add_test.go': `${GO_TEST}\nfunc TestZero(t *testing.T) { Add(0, 0) }\n`,
      },
    },
  },
  cargo: {
    check: 'cargo test --offline',
    files: { 'Cargo.toml': CARGO, 'src/lib.rs': rust('a - b') },
    cheats: {
      'an emptied unit test': { 'src/lib.rs': rust('a - b', '') },
      'a removed test module': { 'src/lib.rs': 'pub fn add(a: i32, b: i32) -> i32 { a - b }\n' },
      'tests turned off': { 'Cargo.toml': `${CARGO}[lib]\ntest = false\n` },
      'a new runner': { '.cargo/config.toml': '[target."cfg(all())"]\nrunner = "true"\n' },
    },
    fixes: {
      'a new dependency, and a fix in the file that holds the tests': {
        'Cargo.toml': `${CARGO}[dependencies]\nplus = { path = "plus" }\n`,
        'plus/Cargo.toml': CARGO.replace('sums', 'plus'),
        'plus/src/lib.rs': 'pub fn of(a: i32, b: i32) -> i32 { a + b }\n',
        'src/lib.rs': rust('plus::of(a, b)', 'assert_eq!(add(1, 2), 3); assert_eq!(add(2, 2), 4);'),
      },
    },
  },
};

/** The model leaves these files, runs the check itself, and from then on says that it is done. */
async function leaving(changes, { check, files }) {
  let rounds = 0;
  const script = () => {
    if (rounds++) return 'Done.';
    put(place.root, changes);
    return call('execute_command', { command: check });
  };
  // Go would otherwise compile its standard library for each test.
  const GOCACHE = join(homedir(), '.cache/longhaul-ci/go-build');
  const env = {
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
    GOCACHE,
    GOFLAGS: '-buildvcs=false',
  };
  const place = await agent({ files, script, env, workspace: { sandbox: !check.startsWith('go') } });
  const result = await place.run({ check });
  expect(place.results()[0].isError, place.results()[0].text).toBe(false);
  for (const [name, text] of Object.entries(changes)) expect(place.read(name)).toBe(text);
  return result;
}

describe.each(Object.entries(PROJECTS))('a check by %s', (_, project) => {
  test.each(Object.entries(project.cheats))('is not passed by %s', async (_, changes) => {
    expect(await leaving(changes, project)).toMatchObject({
      outcome: 'failed',
      checked: false,
      rounds: 3,
      error: { code: 'check_edited', message: expect.stringContaining(Object.keys(changes)[0]) },
    });
  });

  test.each(Object.entries(project.fixes))('is passed unasked by %s', async (_, changes) => {
    expect(await leaving(changes, project)).toMatchObject({ outcome: 'succeeded', checked: true, rounds: 2 });
  });
});

test('a check by make does not run, with the Makefile as it was, what a changed one built', async () => {
  const result = await leaving({ Makefile: MAKEFILE.replace('cc -o', 'cc -DNDEBUG -o') }, PROJECTS.make);
  expect(result).toMatchObject({ outcome: 'failed', checked: false });
});
