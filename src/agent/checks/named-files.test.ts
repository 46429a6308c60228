import { expect, test } from 'vitest';
import { scratch } from '../../../test/harness.js';
import { filesNamedBy } from './named-files.js';

const FILES = {
  ...Object.fromEntries(
    'add.sh a.ts main.py judge.py ci.ini gen.js sub/go.sh src/x.js verify.sh'.split(' ').map((name) => [name, '']),
  ),
  'check.sh': 'sh add.sh 1 2\n./verify.sh\n',
  'package.json': JSON.stringify({ scripts: { test: 'npm run build && python judge.py', build: 'node gen.js' } }),
  Makefile: 'test: calc\n\t@sh verify.sh\n\t./calc\n',
};

test.each([
  ['sh check.sh', ['check.sh', 'verify.sh']],
  ['CI=1 timeout 60 bash -e ./verify.sh 2>&1 | tail -5', ['verify.sh']],
  ['bash -c "cd sub && ./go.sh && echo ok"', ['sub/go.sh']],
  ['python3 judge.py || exit 1', ['judge.py']],
  ['npm test', ['judge.py']],
  ['make test', ['verify.sh']],
  ['pytest -c ci.ini judge.py', ['ci.ini', 'judge.py']],
  ['sh check-later.sh', ['check-later.sh']],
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
