import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { commandLine } from '../../../test/command.js';
import { call, eventually, put, scratch } from '../../../test/harness.js';
import { session } from '../../tools/session.fixture.js';
import { sleeper } from '../process/processes.fixture.js';

const CHOSEN = { LONGHAUL_SANDBOX: 'sandbox-runtime' };
const BLOCKED_WRITE = /\[Sandbox: only the working directory and \$TMPDIR/;
const GIT = 'git -c user.name=Test -c user.email=test@example.com';

const host = (command, cwd) => execFileSync('sh', ['-ec', command], { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();

/** `files` and `setUp` start from the project. `../home` and `../state` lie beside it. */
const confined = ({ setUp = ':', env = {}, workspace = {}, ...options } = {}) =>
  session({
    ...options,
    env: { ...CHOSEN, ...env },
    workspace: { sandbox: true, ...workspace },
    before: ({ root }) => void host(setUp, root),
  });

test('only the project and a private temp folder are writable, and the project gains no stray file', async () => {
  const files = { 'vendor/lib': 'lib', '../data': 'data' };
  const { sh, call, base, root, end } = await confined({ files, workspace: { readOnly: ['vendor'] } });
  const note = await sh('echo a > made && echo private > "$TMPDIR/note" && echo "$TMPDIR/note"');
  expect(await call('read_file', { path: note })).toBe('private\n');
  expect(await sh('cat note', { cwd: join(note, '..') })).toBe('private');
  expect(await sh('cat vendor/lib ../data')).toBe('libdata');
  for (const path of ['~/new', '../data', 'vendor/lib', `/tmp/${basename(base)}.note`])
    expect(await sh(`echo x > ${path}`)).toMatch(BLOCKED_WRITE);
  expect(readdirSync(root).sort()).toEqual(['made', 'vendor']);
  expect(await sh('mkdir -p "$(npm config get cache)/new" && echo cached')).toBe('cached');
  expect((await end()).sandbox).toBe('sandboxed');
});

test('credentials, the journal and keys are hidden', async () => {
  const files = { '../home/.ssh/id': 'secret', '../home/.netrc': 'secret', '../home/notes': 'open' };
  const { sh } = await confined({ files, env: { SERVICE_PASSWORD: 'hunter-two' } });
  expect(await sh('cat ~/.ssh/id ~/.netrc ../state/* ~/notes 2>/dev/null; true')).toBe('open');
  expect(await sh(`{ env; cat /proc/[0-9]*/environ; } | tr '\\0' '\\n' | sort -u`)).not.toMatch(/hunter-two|API_KEY/);
});

test('a state folder inside the project can be neither read nor changed', async () => {
  const root = scratch({ 'state/memory': 'secret' });
  const { sh } = await confined({ workspace: { root }, env: { LONGHAUL_HOME: join(root, 'state') } });
  expect(await sh('{ cat state/memory; echo x > state/memory; rm -rf state; mv state old; } 2>/dev/null; true')).toBe(
    '[exit 0]',
  );
  expect(host('cat state/memory', root)).toBe('secret');
});

test('a project may lie inside the hidden state folder, and hold the temp folder', async () => {
  const state = scratch({ memory: 'secret', 'project/tmp/a': 'a' });
  const root = join(state, 'project');
  const { sh } = await confined({ workspace: { root }, env: { LONGHAUL_HOME: state, TMPDIR: join(root, 'tmp') } });
  expect(await sh('cp tmp/a "$TMPDIR/b" && cp "$TMPDIR/b" c; cat c ../memory 2>/dev/null; true')).toBe('a');
});

test("git's hooks and config and Longhaul's settings stay as they are, and a commit works", async () => {
  const { sh, root } = await confined({ setUp: 'git init -q; rm -r .git/hooks; mkdir .longhaul' });
  const config = host('cat .git/config', root);
  for (const command of ['touch .git/hooks/pre-commit', 'git config a.b c', 'touch .longhaul/a', 'mv .git old'])
    expect(await sh(command)).toMatch(BLOCKED_WRITE);
  await sh(`echo a > a && git add . && ${GIT} commit -qm first`);
  expect(host('git ls-tree --name-only HEAD; find .git/hooks .longhaul -type f', root)).toBe('a');
  expect(host('cat .git/config', root)).toBe(config);
});

test('a read-only workspace takes no write and no commit', async () => {
  const { sh } = await confined({ setUp: 'git init -q', workspace: { readOnly: ['.'] } });
  for (const command of ['touch a', `${GIT} commit --allow-empty -qm first`])
    expect(await sh(command)).toContain('[Sandbox: the working directory is read-only.]');
});

test('two workspaces in one process each keep their own network, files and temp folder', async () => {
  const server = createServer((_, response) => response.end('from the host')).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const fetching = `curl -sS http://127.0.0.1:${server.address().port}`;
  const env = { TMPDIR: scratch() };
  const [offline, online] = await Promise.all([
    confined({ env }),
    confined({ env, workspace: { allowNetwork: true } }),
  ]);

  expect(await Promise.all([offline.sh(fetching), online.sh(fetching)])).toEqual([
    expect.stringContaining('[Sandbox: no network'),
    'from the host',
  ]);
  expect(await online.sh(`touch ${offline.root}/a`)).toMatch(BLOCKED_WRITE);
  const note = await offline.sh('touch a "$TMPDIR/note" && echo "$TMPDIR/note"');
  expect([existsSync(note), await online.sh(`cat ${note}`)]).toEqual([true, expect.stringContaining('No such file')]);
});

test('a server that an earlier command started can be reached', async () => {
  const server = `require('http').createServer((_, r) => r.end('inside')).listen(8123, '127.0.0.1')`;
  const { sh } = await confined({ files: { 'server.cjs': server } });
  await sh('node server.cjs', { background: true });
  expect(await sh('curl -s --retry 30 --retry-delay 1 --retry-connrefused http://127.0.0.1:8123')).toBe('inside');
});

test('no process outlives the turn', async () => {
  const [{ sleep, running }, { sh, end }] = [sleeper(), await confined()];
  await sh(`${sleep} & (setsid nohup ${sleep} >/dev/null 2>&1 &)`);
  await eventually(() => expect(running()).toBe(2));
  await end();
  await eventually(() => expect(running()).toBe(0));
});

test('the command confines with it too, and no process outlives a SIGKILL', async () => {
  const { sleep, running } = sleeper();
  const script = [call('execute_command', { command: `touch inside ../outside; ${sleep}` })];
  const { begin, root, base } = await commandLine({ script, flags: [], env: CHOSEN });
  const { child } = begin(['go']);
  await eventually(() => expect([existsSync(join(root, 'inside')), running() > 0]).toEqual([true, true]));
  child.kill('SIGKILL');
  await eventually(() => expect(running()).toBe(0));
  expect(existsSync(join(base, 'outside'))).toBe(false);
});

test("a program in the project's own folders is not trusted to start the sandbox", async () => {
  const root = scratch();
  put(root, { 'bin/bwrap': `#!/bin/sh\n: > ${root}/ran\n` });
  chmodSync(join(root, 'bin/bwrap'), 0o755);
  const { sh } = await confined({ workspace: { root }, env: { PATH: `${root}/bin:${process.env.PATH}` } });
  expect([await sh('echo hi'), existsSync(join(root, 'ran'))]).toEqual(['hi', false]);
});

test('a path with spaces and quotes works, and one that would be taken for a pattern is refused', async () => {
  const [odd, pattern] = ["it's $a b", 'app[1]'].map((name) => join(scratch(), name));
  for (const folder of [odd, pattern]) mkdirSync(folder);
  expect(await (await confined({ workspace: { root: odd } })).sh('touch a && ls')).toBe('a');
  expect(await (await confined({ workspace: { root: pattern } })).sh('true')).toMatch(
    /^denied.*app\[1\] for a pattern/,
  );
});

test('where the package is absent, the launcher says so', () => {
  const folder = scratch();
  copyFileSync(new URL('srt-launcher.mjs', import.meta.url), join(folder, 'launcher.mjs'));
  const launcher = JSON.stringify({ config: {}, argv: ['true'], temp: join(folder, 'temp'), path: '' });
  expect(spawnSync(process.execPath, ['launcher.mjs', launcher], { cwd: folder, encoding: 'utf8' })).toMatchObject({
    status: 1,
    stderr: '@anthropic-ai/sandbox-runtime is not installed',
  });
});
