import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { launch } from './command.js';
import { call, OPUS, put, scratch, world } from './harness.js';

/** npm hands its own settings to scripts, and they would point a nested npm at this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(config_(local_)?prefix|package_|lifecycle_)/i.test(name)),
);
const sh = (cwd, program, ...args) => execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

const PROGRAM = `
import { createRuntime, type RunResult } from 'longhaul';
import { describe } from 'longhaul/analysis';
import { startWorker } from 'longhaul/cluster';
import { comparePaired } from 'longhaul/improve';
import * as knowledge from 'longhaul/knowledge';
import { fanout, withTeam } from 'longhaul/team';
import { scriptedModel } from 'longhaul/testing';
import { z } from 'zod';

const runtime = createRuntime({ model: scriptedModel(() => '{"sum": 4}') });
const result: RunResult<{ sum: number }> = await runtime.run({ task: 'Add 2 and 2.', output: z.object({ sum: z.number() }) });
// @ts-expect-error The output is typed, so this must not compile.
result.output?.product;
const workers = await withTeam(runtime, { key: 'sums' }, (team) => fanout(team, { key: 'each', tasks: ['Add.', 'Add.'] }));
console.log(result.output?.sum, workers.length, (await describe('birds.csv')).files[0]?.rows);
console.log(comparePaired([0], [1]).decision, typeof startWorker, typeof knowledge);
await runtime.close();
`;

/** A repository of the working tree as it is now, uncommitted changes included. */
function checkout() {
  const folder = scratch();
  const files = sh('.', 'git', 'ls-files', '--cached', '--others', '--exclude-standard').trim().split('\n');
  for (const file of files.filter((name) => existsSync(name))) cpSync(file, join(folder, file));
  sh(
    folder,
    'sh',
    '-c',
    'git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm all',
  );
  return folder;
}

function tarball() {
  const [source, folder] = [checkout(), scratch()];
  symlinkSync(resolve('node_modules'), join(source, 'node_modules'));
  sh(source, 'npm', 'pack', '--pack-destination', folder);
  return join(folder, readdirSync(folder)[0]);
}

test.each([
  ['npm pack', tarball],
  ['a git URL', () => `git+file://${checkout()}`],
])('installed from %s, the command runs and the library imports with its types', async (_, source) => {
  const user = scratch({ 'package.json': '{"type": "module"}' });
  sh(user, 'npm', 'install', '--prefer-offline', '--no-audit', source(), '@types/node@20');
  put(user, { 'main.ts': PROGRAM, 'birds.csv': 'name,mass\nAda,3700\n' });
  sh(
    user,
    process.execPath,
    resolve('node_modules/typescript/bin/tsc'),
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    '--types',
    'node',
    'main.ts',
  );
  expect(sh(user, process.execPath, 'main.js')).toBe('4 2 1\nhold function object\n');

  const script = [
    {
      calls: [
        ...call('execute_command', { command: 'echo found > a' }).calls,
        ...call('grep', { pattern: 'found' }).calls,
      ],
    },
    'Done.',
  ];
  const place = await world({ script });
  const { ended } = launch([join(user, 'node_modules/.bin/longhaul'), 'run', '--model', OPUS, 'go'], {
    cwd: place.root,
    env: place.env,
  });
  expect(await ended).toMatchObject({ code: 0, stdout: 'Done.\n' });
  expect(place.results()[1].text).toContain('1:found');

  expect(['pg', '@temporalio'].filter((name) => existsSync(join(user, 'node_modules', name)))).toEqual([]);
  const cluster = { LONGHAUL_DATABASE_URL: 'postgres://db.invalid/x', LONGHAUL_TEMPORAL_ADDRESS: 'temporal.invalid' };
  for (const [command, install] of [
    ['runs', 'npm install pg'],
    ['worker', 'npm install @temporalio/client @temporalio/worker'],
  ]) {
    const { stderr } = await launch([join(user, 'node_modules/.bin/longhaul'), command], {
      env: { ...place.env, ...cluster },
    }).ended;
    expect(stderr).toContain(install);
  }
});
