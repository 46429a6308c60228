import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { eventually, put, scratch } from '../../../test/harness.js';
import type { Approve } from '../../agent/calls/approver.js';
import { session } from '../../tools/session.fixture.js';
import { sleeper } from '../process/processes.fixture.js';

const { PATH } = process.env;
const IDENTITY = { '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n[protocol "file"]\nallow = always\n' };
const BLOCKED_WRITE = /\[Sandbox: only the working directory.*needs=no_sandbox/;
const BLOCKED_NETWORK = /\[Sandbox: no network.*needs=network/;

/** Runs outside the sandbox, to set a test up or to see what really happened. */
const host = (command, cwd, HOME = cwd) =>
  execFileSync('sh', ['-ec', command], { cwd, env: { PATH, HOME }, encoding: 'utf8', stdio: 'pipe' }).trim();

function outsideTmp() {
  const folder = realpathSync(mkdtempSync(join(homedir(), 'longhaul-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A sandboxed agent in `base/project`, with `base/home` and `base/state`. `setUp` runs in the project beforehand. */
async function confined({ base = scratch(), files = {}, setUp = ':', root = 'project', ...options } = {}) {
  const [project, home] = [join(base, 'project'), join(base, 'home')];
  mkdirSync(project);
  put(home, IDENTITY);
  put(base, files);
  host(setUp, project, home);
  const opened = await session({
    ...options,
    env: { HOME: home, ...options.env },
    runtime: { journal: join(base, 'state/journal.db') },
    workspace: { sandbox: true, root: join(base, root), ...options.workspace },
  });
  return { ...opened, base, project, home, host: (command) => host(command, project, home) };
}

async function hostServer() {
  const server = createServer((_, response) => response.end('from the host')).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

const REPOSITORY = 'git init -q; mkdir app; echo a > app/a; git add .; git commit -qm first';
const COMMIT = 'echo b > b && git add b && git commit -qm second && echo done';

describe.each([
  ['under /tmp', scratch],
  ['elsewhere', outsideTmp],
])('a project %s', (_, folder) => {
  test('is writable, as is a private temp folder, and nothing else', async () => {
    const files = { 'data/raw': 'raw', 'project/vendor/lib': 'lib' };
    const { sh, call, base, project, home, end } = await confined({
      base: folder(),
      files,
      workspace: { readOnly: ['../data', 'vendor'] },
    });
    const note = `/tmp/${basename(base)}.note`;
    expect(await sh(`echo a > made && echo private > ${note} && cat ../data/raw vendor/lib`)).toBe('rawlib');
    expect([await sh(`cat ${note}`), await call('read_file', { path: note })]).toEqual(['private', 'private\n']);
    expect(await sh('mkdir /tmp/sub').then(() => sh('pwd', { cwd: '/tmp/sub' }))).toBe('/tmp/sub');
    expect(await call('read_file', { path: '../data/raw' })).toBe('raw');
    for (const path of ['~/new', '../data/raw', 'vendor/lib'])
      expect(await sh(`echo x > ${path}`)).toMatch(BLOCKED_WRITE);
    await sh('echo x > ../new');
    const made = [join(project, 'made'), note, join(home, 'new'), join(base, 'new')];
    expect(made.map((path) => existsSync(path))).toEqual([true, false, false, false]);
    expect((await end()).sandbox).toBe('sandboxed');
  });

  test('hides the journal and credentials from commands and file tools', async () => {
    const base = folder();
    const files = {
      'home/.ssh/id': 'private',
      'home/.netrc': 'private',
      'home/notes': 'not private',
      'state/beside': 'x',
    };
    const { sh, call } = await confined({ base, files, workspace: { readOnly: [base] } });
    expect(await sh('cat ~/.ssh/id')).toMatch(/No such file[^]*credential folders are hidden/);
    expect(await sh('cat ~/.netrc ../state/* ~/notes 2>/dev/null; true')).toBe('xnot private');
    for (const path of ['~/.ssh/id', '~/.netrc', '../state/journal.db', '../state/journal.db-wal']) {
      for (const tool of ['read_file', 'file_stat', 'list_files'])
        expect(await call(tool, { path })).toMatch(/^hidden/);
      expect(await call('grep', { pattern: '.', path })).toMatch(/^hidden/);
    }
    expect(await call('list_files', { path: '..' })).toBe('home/.gitconfig\nhome/notes\nstate/beside');
    expect(await call('grep', { pattern: 'private', path: '..' })).toBe(`${base}/home/notes\n1:not private`);
  });

  test("keeps git's hooks and config and Longhaul's settings as they are", async () => {
    const setUp = `${REPOSITORY}; rm -r .git/hooks; mkdir .longhaul`;
    const { sh, host } = await confined({ base: folder(), setUp });
    const config = host('cat .git/config');
    for (const command of [
      'touch .git/hooks/pre-commit',
      'git config a.b c',
      'touch .longhaul/a',
      'mv .git old',
      'mv .longhaul old',
    ])
      expect(await sh(command)).toMatch(BLOCKED_WRITE);
    expect([host('cat .git/config'), host('find .git/hooks .longhaul -type f')]).toEqual([config, '']);
    await sh('cp -r .git elsewhere; echo ../elsewhere > .git/commondir');
    await eventually(() => expect(host('git rev-parse --git-common-dir')).toBe('.git'));
    await sh('rm -rf elsewhere');
    expect(await sh(COMMIT)).toBe('done');
  });

  const SUBMODULE = 'git clone -q . ../lib; git submodule -q add ../lib libs/lib; git commit -qm lib';
  test.each([
    ['a subfolder', ':', 'project/app'],
    ['a worktree', 'git worktree add -q ../tree', 'tree'],
    ['a submodule', SUBMODULE, 'project/libs/lib'],
    [
      "a worktree's submodule",
      `${SUBMODULE}; git worktree add -q ../tree; git -C ../tree submodule -q update --init`,
      'tree/libs/lib',
    ],
  ])('takes a commit from %s, whose hooks stay read-only', async (_, more, root) => {
    const { sh, host } = await confined({ base: folder(), setUp: `${REPOSITORY}; ${more}`, root });
    expect(await sh(COMMIT)).toBe('done');
    expect(host(`git -C ../${root} log -1 --format=%s`)).toBe('second');
    expect(await sh('touch "$(git rev-parse --git-path hooks)/pre-commit"')).toMatch(BLOCKED_WRITE);
  });

  test('works through a symbolic link', async () => {
    const { sh, call, base, project } = await confined({
      base: folder(),
      setUp: 'ln -s project ../link',
      root: 'link',
    });
    await call('write_file', { path: join(base, 'link/a'), content: 'a\n' });
    expect(await sh('cat a; pwd -P', { cwd: join(base, 'link') })).toBe(`a\n${project}`);
  });

  test("runs a toolchain under the home folder, also by a version manager's link", async () => {
    const [base, links] = [folder(), scratch()];
    put(base, { 'home/.tool/bin/one': '#!/bin/sh\necho one', 'home/.tool/v2/two': '#!/bin/sh\necho two' });
    for (const name of ['bin/one', 'v2/two']) chmodSync(join(base, 'home/.tool', name), 0o755);
    symlinkSync(join(base, 'home/.tool/v2'), join(links, 'current'));
    const { sh } = await confined({ base, env: { PATH: `${base}/home/.tool/bin:${links}/current:${PATH}` } });
    expect(await sh('one; two')).toBe('one\ntwo');
  });
});

test('no key is in the environment of any process that a command can see', async () => {
  const { sh } = await confined({ env: { SERVICE_PASSWORD: 'hunter-two', COLOUR: 'blue' } });
  const seen = await sh(`{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; } | tr '\\0' '\\n' | sort -u`);
  expect(seen).toContain('COLOUR=blue');
  expect(seen).not.toMatch(/hunter-two|API_KEY|VITEST|redacted|characters cut/);
});

test("the machine's /tmp is out of sight, unless it is shared as a read-only root", async () => {
  const path = join(mkdtempSync('/tmp/longhaul-test-'), 'theirs');
  onTestFinished(() => rmSync(join(path, '..'), { recursive: true }));
  put('/', { [path]: 'theirs' });
  const apart = await confined({ env: { XDG_CACHE_HOME: '/tmp' } });
  expect(await apart.sh(`cat ${path}`)).toMatch(/No such file/);
  expect(await apart.call('read_file', { path })).toMatch(/^not_found.*private to this conversation/);
  const shared = await confined({ workspace: { readOnly: ['/tmp'] } });
  expect(await shared.sh(`cat ${path} > "$TMPDIR/a" && cat "$TMPDIR/a"`)).toBe('theirs');
});

test('a working directory that is read-only takes no commit either', async () => {
  const { sh } = await confined({ setUp: REPOSITORY, workspace: { readOnly: ['.'] } });
  expect(await sh('git commit --allow-empty -qm second')).toContain('[Sandbox: the working directory is read-only.]');
});

describe('the network', () => {
  test('is off, and a blocked command is told so, when quiet or in the background too', async () => {
    const [url, { sh, call }] = [await hostServer(), await confined()];
    for (const flags of ['-sS', '-s']) expect(await sh(`curl ${flags} ${url}`)).toMatch(BLOCKED_NETWORK);
    await sh(`curl -sS ${url}`, { background: true });
    expect(await call('command_output', { wait_secs: 600 })).toMatch(BLOCKED_NETWORK);
    expect(await sh(`curl -s ${url}`, { needs: 'network' })).toMatch(/^denied.*nobody is there/);
    expect(await sh('echo "case EROFS: case ECONNREFUSED:"')).not.toContain('Sandbox');
  });

  test("includes the Unix sockets of the machine's servers", async () => {
    const socket = join(outsideTmp(), 'server.sock');
    const server = createServer((_, response) => response.end('from the host')).listen(socket);
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const line = `curl -sS --unix-socket ${socket} http://localhost/`;
    expect(await (await confined()).sh(line)).toMatch(BLOCKED_NETWORK);
    expect(await (await confined({ workspace: { allowNetwork: true } })).sh(line)).toBe('from the host');
  });

  test('is on when granted, with the files still confined', async () => {
    const [url, { sh }] = [await hostServer(), await confined({ workspace: { allowNetwork: true } })];
    expect(await sh(`curl -s ${url}`)).toBe('from the host');
    expect(await sh('touch ~/a')).toMatch(BLOCKED_WRITE);
  });

  test('or the whole machine can be approved, for one command', async () => {
    const approve = vi.fn<Approve>(() => true);
    const [url, { sh, home }] = [await hostServer(), await confined({ runOptions: { approve } })];
    expect(await sh(`curl -s ${url}; touch ~/a`, { needs: 'network' })).toMatch(/^from the host.*Read-only/);
    expect(await sh('touch ~/b', { needs: 'no_sandbox' })).toBe('[exit 0]');
    expect(await sh(`touch ~/c 2>/dev/null; curl -sS ${url}`)).toMatch(BLOCKED_NETWORK);
    expect(readdirSync(home).sort()).toEqual(['.gitconfig', 'b']);
    expect(approve.mock.calls.map(([request]) => request)).toMatchObject([
      { kind: 'network', question: expect.stringContaining(url) },
      { kind: 'no-sandbox', question: expect.stringContaining('touch ~/b') },
    ]);
  });

  test.each([
    ['background', '', { background: true }],
    ['&', '&', {}],
  ])('reaches a server that an earlier command started by %s', async (_, suffix, input) => {
    const server = `require('http').createServer((_, r) => r.end('inside')).listen(8123, '127.0.0.1')`;
    const { sh } = await confined({ files: { 'project/server.cjs': server } });
    await sh(`node server.cjs ${suffix}`, input);
    expect(await sh('curl -s --retry 30 --retry-delay 1 --retry-connrefused http://127.0.0.1:8123')).toBe('inside');
  });
});

test('no process outlives the turn, not even a daemon', async () => {
  const [{ sleep, running }, { sh, end }] = [sleeper(), await confined()];
  await sh(`${sleep} & (setsid nohup ${sleep} >/dev/null 2>&1 &)`);
  await sh(sleep, { background: true });
  await eventually(() => expect(running()).toBe(3));
  await end();
  await eventually(() => expect(running()).toBe(0));
});

/** The real bubblewrap, refusing overlays as versions before 0.11 do. */
function withoutOverlays() {
  const refusal = 'case "$*" in *--overlay-src*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac';
  const folder = scratch({ bwrap: `#!/bin/sh\n${refusal}\nexec ${host('command -v bwrap', '/')} "$@"\n` });
  chmodSync(join(folder, 'bwrap'), 0o755);
  return `${folder}:${PATH}`;
}

const PACKAGES = {
  'project/package.json': '{}',
  'project/src/package/package.json': '{"name":"tiny","version":"1.0.0"}',
  'project/src/package/index.js': 'console.log("from npm")',
  'project/src/tiny.py': 'print("from pip")',
  'project/src/tiny-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n',
  'project/src/tiny-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  'project/src/tiny-1.0.dist-info/RECORD': '',
};
const PACK =
  'cd src; tar czf ../tiny.tgz package; python3 -m zipfile -c ../tiny-1.0-py3-none-any.whl tiny.py tiny-1.0.dist-info';
const WARM = { 'home/.npm/warm': 'npm', 'home/.cache/pip/warm': 'pip' };

test.each([
  ['the installed bubblewrap', () => PATH, WARM],
  ['a bubblewrap without overlays', withoutOverlays, WARM],
  ['no caches yet', () => PATH, {}],
])(
  "npm and pip install and can write their caches, which leaves the user's own alone, with %s",
  async (_, path, caches) => {
    const env = { PATH: path(), npm_config_update_notifier: 'false', PIP_DISABLE_PIP_VERSION_CHECK: '1' };
    const { sh, host } = await confined({ files: { ...PACKAGES, ...caches }, setUp: PACK, env });
    const before = host('find ~ -type f');
    expect(await sh('npm install --offline --no-audit --silent ./tiny.tgz && node -e "require(\'tiny\')"')).toBe(
      'from npm',
    );
    expect(await sh('python3 -m pip install -q --no-index --target lib *.whl && python3 lib/tiny.py')).toMatch(
      /from pip$/,
    );
    const usePipCache = 'cache=$(python3 -m pip cache dir) && mkdir -p "$cache" && touch "$cache/new"';
    expect(await sh(`${usePipCache} && ls "$(npm config get cache)"`)).toContain('_cacache');
    expect(host('find ~ -type f')).toBe(before);
  },
);

test("commands see the user's warm caches exactly where bubblewrap can lay overlays", async () => {
  const { sh, host } = await confined({ files: WARM });
  const overlays = host('bwrap --unshare-user-try --ro-bind / / --overlay-src ~ --tmp-overlay ~ echo yes || true');
  expect(await sh('cat "$(npm config get cache)/warm" 2>/dev/null || echo cold')).toBe(overlays ? 'npm' : 'cold');
});

test.each([
  ['the installed bubblewrap', () => PATH],
  ['a bubblewrap without overlays', withoutOverlays],
])("pyenv can rewrite its shims after an install, which leaves the user's own alone, with %s", async (_, path) => {
  const base = scratch({ 'home/.pyenv/shims/tool': '#!/bin/sh\ntouch ~/.pyenv/shims/new && echo rehashed' });
  const shims = join(base, 'home/.pyenv/shims');
  chmodSync(join(shims, 'tool'), 0o755);
  const { sh } = await confined({ base, env: { PATH: `${shims}:${path()}` } });
  expect([await sh('tool'), readdirSync(shims)]).toEqual(['rehashed', ['tool']]);
});
