import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { BIN, commandLine, launch } from '../../../../test/command.js';
import { call, eventually, put } from '../../../../test/harness.js';

async function project(options) {
  const place = await commandLine(options);
  const begin = (...args) => launch([process.execPath, BIN, 'kb', ...args], { cwd: place.root, env: place.env });
  return { ...place, begin, kb: (...args) => begin(...args).ended };
}

it('what is added is cited, to the user and to the agent, and flagged once it is stale', async () => {
  const files = { 'ship.md': 'Parcels leave on \u001b[31mTuesdays.\n' };
  const script = [call('knowledge_search', { query: 'parcels' }), 'Done.'];
  const { kb, root, longhaul, results } = await project({ files, script });
  expect(await kb('search', 'parcels')).toMatchObject({ code: 2, stderr: expect.stringContaining('kb add') });
  expect(await kb('add', 'ship.md')).toMatchObject({ code: 0, stdout: 'Sources: 1 added.\n' });
  put(root, { 'ship.md': 'Parcels leave daily.' });
  expect((await kb('search', 'parcels')).stdout).toMatch(/^ship.md:1 \(.*STALE.*\)\n {2}Parcels leave on \\u001b/);
  expect(await kb('status', '--exit-code')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^changed .*ship.md/),
  });
  await longhaul(['When do parcels leave?']);
  expect(results()[0].text).toMatch(/^\[ship.md:1 .*STALE/);
});

it('an add that is killed leaves a base that opens, and two at once complete it', async () => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`${'ab'[n % 2]}/${n}.md`, `Note ${n}`]));
  const { kb, begin, root } = await project({ files });
  const folder = join(root, '.longhaul/knowledge');
  const { child, ended } = begin('add', '.');
  await eventually(() => expect(existsSync(folder) && readdirSync(folder).length).toBeTruthy());
  child.kill('SIGKILL');
  await ended;
  expect(await Promise.all([kb('add', 'a'), kb('add', 'b')])).toMatchObject([{ code: 0 }, { code: 0 }]);
  const { sources, stale } = JSON.parse((await kb('status', '--json')).stdout);
  expect([sources.length, stale]).toEqual([300, 0]);
});
