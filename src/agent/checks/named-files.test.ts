import { expect, test } from 'vitest';
import { scratch } from '../../../test/harness.js';
import { filesNamedBy } from './named-files.js';

const FILES = {
  ...Object.fromEntries(
    'add.sh a.ts main.py judge.py ci.ini gen.js sub/go.sh src/x.js verify.sh src/check.sh cases.sh asserts.sh check_prime.py want.txt ck/a.js'
      .split(' ')
      .map((name) => [name, '']),
  ),
  'check.sh': '. ./asserts.sh\nsh add.sh 1 2\nsh cases.sh\n',
  'package.json': JSON.stringify({ scripts: { test: 'npm run build && python judge.py', build: 'node gen.js' } }),
  Makefile: 'test: calc\n\t@sh cases.sh\n\t./calc\nout:\n\tpython judge.py\n',
};

test.each([
  ['sh check.sh', ['asserts.sh', 'cases.sh', 'check.sh']],
  ['CI=1 timeout 60 bash -e ./verify.sh 2>&1 | tail -5', ['verify.sh']],
  ['bash -c "cd sub && ./go.sh && echo ok"', ['sub/go.sh']],
  ['python3 judge.py || exit 1', ['judge.py']],
  ['while [[ ! -f done ]]; do ./verify.sh; done', ['verify.sh']],
  ['until (( n > 2 )); do ./verify.sh; done', ['verify.sh']],
  ['npm test', ['judge.py']],
  ['make test', ['cases.sh']],
  ['pytest -c ci.ini judge.py', ['ci.ini', 'judge.py']],
  ['sh ci.sh', ['ci.sh']],
  ['sh cases.sh && sh sub/go.sh', ['cases.sh', 'sub/go.sh']],
  ['python3 -m judge', ['judge.py']],
  ['sh src/check.sh | grep OK', ['src/check.sh']],
  ['pytest judge.py::test_a && node --test ck/*.js', ['ck/a.js', 'judge.py']],
  ['sh add.sh 1 2 | diff - want.txt', ['want.txt']],
  ['test "$(python3 check_prime.py 7)" = yes', []],
  ['python judge.py && test -f result.csv', []],
  ['bash -n add.sh && c99 -c a.ts && node -c gen.js', []],
  ['pytest --doctest-modules judge.py', []],
  ['tsc a.ts', []],
  ['test "$(sh add.sh 1 2)" = 3', []],
  ['sh add.sh 1 2 | grep -qx 3', []],
  ['node gen.js > out && diff out want', []],
  ['node --check gen.js', []],
  ['python main.py', []],
  ['node src/x.js', []],
  ['python to-be-written.py', []],
  ['node new.test.js', []],
])('%s names %j as its own', (line, expected) => {
  expect(filesNamedBy(line, scratch(FILES)).sort()).toEqual(expected);
});
