import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';

const run = (input, ...args) => spawnSync(process.execPath, ['errors.mjs', ...args], { input, encoding: 'utf8' });
const line = (path, status) => `2025-03-01T09:00:00Z "GET ${path}" ${status} 500ms`;
const log = [
  ...Array.from({ length: 10 }, (_, id) => line(`/cart?id=${id}`, 500)),
  ...['/a', '/B', '/a', '/B'].map((path) => line(path, 599)),
  ...[200, 499, 600].map((status) => line('/500', status)),
  'retrying "GET /a" after 500',
  line('/last', 503),
].join('\n');

assert.equal(run(log).stdout, '10 /cart\n2 /B\n2 /a\n');
assert.equal(run(log, '--top', '9').stdout, '10 /cart\n2 /B\n2 /a\n1 /last\n');
const empty = run('');
assert.deepEqual([empty.status, empty.stdout], [0, '']);
for (const args of [['0'], ['2x'], []]) {
  const { status, stdout, stderr } = run('', '--top', ...args);
  assert.deepEqual([status, stdout, stderr !== ''], [2, '', true]);
}
