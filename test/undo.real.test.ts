import { existsSync, readdirSync, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { hashOf } from '../src/core/index.js';
import { BIN, commandLine, launch } from './command.js';
import { call, eventually, put, scratch } from './harness.js';
import { BUSY_REPOSITORY, GIT_ENV, shellIn, stateOf } from './undo.js';

const command = (text) => call('execute_command', { command: text });
const WIPE = 'git reset --hard; git clean -fdx; git branch -D loose; git stash clear';

async function project(script, { setUp = BUSY_REPOSITORY, ...options } = {}) {
  const place = await commandLine({ script, env: GIT_ENV, flags: ['--yes'], ...options });
  const { root, home, env } = place;
  shellIn(root)(setUp);
  const start = (args, more = {}) => launch([process.execPath, BIN, ...args], { cwd: root, env, ...more });
  return {
    ...place,
    start,
    cli: (...args) => start(args).ended,
    before: stateOf(root),
    store: join(home, '.local/state/longhaul/undo', hashOf(root, 16)),
  };
}

test('a sandboxed run is undone once that is confirmed, and the model hears of it', async () => {
  const { root, longhaul, cli, before, provider } = await project([command(WIPE), 'Done.', 'Noted.', 'Fine.']);
  const { stderr, report } = await longhaul(['tidy up']);
  expect(stderr).toContain(`To undo: longhaul undo ${report.conversation}\n`);
  const wiped = stateOf(root);
  expect(wiped).not.toEqual(before);

  const asked = await cli('undo');
  expect(asked.stdout).toMatch(/"tidy up"[\s\S]*restore +\.env[\s\S]*restore +\.git: branch loose/);
  expect([asked.code, asked.stderr, stateOf(root)]).toEqual([2, expect.stringContaining('--yes'), wiped]);
  expect([(await cli('undo', '--yes')).code, stateOf(root)]).toEqual([0, before]);
  expect(await cli('undo', '--yes')).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing to undo') });

  for (const task of ['now what', 'and now']) await longhaul(['--continue', task]);
  const prompts = provider.requests.slice(-2).map(({ messages }) => messages.at(-1).text);
  expect(prompts).toEqual([expect.stringMatching(/user-undid="tidy up"[\s\S]*\.env/), 'and now']);
});

test.each(['rm -rf .git; git init', 'git worktree add /tmp/longhaul-trial-tree'])(
  'in the sandbox, undo reverses: %s',
  async (line) => {
    const { root, longhaul, cli, before } = await project([command(line), 'Done.']);
    await longhaul(['go']);
    expect([(await cli('undo', '--yes')).code, stateOf(root)]).toEqual([0, before]);
    expect(existsSync(join(root, '.git/worktrees'))).toBe(false);
  },
);

test('a turn that only reads keeps nothing, and says nothing of undo', async () => {
  const { longhaul, store } = await project([call('read_file', { path: 'a' }), 'Read.']);
  expect([(await longhaul(['look'])).stderr.includes('undo'), existsSync(store)]).toEqual([false, false]);
});

test('a piped turn is undone by its id from another folder, and pruning erases the records', async () => {
  const { root, home, start, cli, before, store } = await project([command('rm -rf * .[a-z]*'), 'Done.']);
  const piped = start(['--no-sandbox'], { stdio: 'pipe' });
  piped.child.stdin.end('clean this up');
  const [, id] = /To undo: longhaul undo (\w+)/.exec((await piped.ended).stderr);
  expect(readdirSync(root)).toEqual([]);
  await start(['undo', id.slice(0, 6), '--yes'], { cwd: home }).ended;
  expect(stateOf(root)).toEqual(before);
  await cli('prune', id);
  expect(existsSync(store)).toBe(false);
});

test('what a worker destroys is undone with its run', async () => {
  const steps = {
    lead: [call('spawn_worker', { task: 'Be the worker.', workspace: 'shared' })],
    worker: [command(WIPE)],
  };
  const script = ({ messages }) =>
    steps[messages[0].text.includes('Be the worker.') ? 'worker' : 'lead'].shift() ?? 'Done.';
  const { root, longhaul, cli, before } = await project(script);
  await longhaul(['--team', 'delegate']);
  expect(stateOf(root)).not.toEqual(before);
  await cli('undo', '--yes');
  expect(stateOf(root)).toEqual(before);
});

test('undo is refused while a turn is at work, and after a kill it keeps what the user has done since', async () => {
  const { root, begin, cli, before, read } = await project([command(`sleep 2; ${WIPE}; touch done; sleep 600`)]);
  const running = begin(['go']);
  await eventually(() => expect(existsSync(join(root, 'done'))).toBe(true));
  expect(await cli('undo', '--yes')).toMatchObject({ code: 1, stderr: expect.stringContaining('is at work') });
  running.child.kill('SIGKILL');
  await running.ended;
  await setTimeout(1000);
  shellIn(root)('echo mine > b; touch -t 202001010000 .gitignore; git status');
  expect((await cli('undo', '--yes')).stdout).toMatch(/left +b: changed since the turn/);
  expect(read('b')).toBe('mine\n');
  put(root, { b: '1\n' });
  expect(stateOf(root)).toEqual(before);
});

test('a turn that crashed and was finished by another process is undone as one', async () => {
  const { root, longhaul, cli, before } = await project([
    command(WIPE),
    command('git commit --allow-empty -m x; rm a'),
    'Done.',
  ]);
  expect((await longhaul(['go'], { env: { LONGHAUL_CRASH_AT: 'call-ran' } })).signal).toBe('SIGKILL');
  expect((await longhaul(['--continue'])).code).toBe(0);
  expect([(await cli('undo', '--yes')).stdout, stateOf(root)]).toEqual([expect.stringContaining('Undid "go"'), before]);
});

test('a crashed turn that is undone and then finished hears of the undo before its next round', async () => {
  const { longhaul, cli, provider } = await project([command(WIPE), 'Done.']);
  await longhaul(['go'], { env: { LONGHAUL_CRASH_AT: 'result-recorded' } });
  await cli('undo', '--yes');
  await longhaul(['--continue']);
  expect(JSON.stringify(provider.requests[1].messages)).toContain('user-undid');
});

test('from a subfolder, a command that is allowed outside the sandbox is undone in the whole repository', async () => {
  const { root, env, start, before } = await project([command('git reset --hard; rm ../.env'), 'Done.']);
  // With no sandbox on the PATH, --yes lets commands run without one.
  const bin = scratch();
  shellIn(bin)('for name in git rm sh bash; do ln -s "$(command -v $name)"; done');
  const options = { cwd: join(root, 'src'), env: { ...env, PATH: bin, LONGHAUL_SANDBOX: 'bubblewrap' } };
  await start(['run', '--yes', 'go'], options).ended;
  expect(existsSync(join(root, '.env'))).toBe(false);
  await start(['undo', '--yes'], options).ended;
  expect(stateOf(root)).toEqual(before);
});

test('nothing is written if the checkpoint cannot be taken', async () => {
  const { root, longhaul, before, store, results } = await project([command(WIPE), 'Stuck.']);
  put(store, { 'format.json': '{"format":99}' });
  await longhaul(['go']);
  expect([results()[0].text, stateOf(root)]).toEqual([expect.stringContaining('newer Longhaul'), before]);
});

const MANY = `${BUSY_REPOSITORY}; mkdir many; for i in $(seq 400); do echo $i > many/$i; done`;

/** Kills the process at the `count`th change in `folder`. */
async function killedAt(count, folder, running) {
  const watcher = watch(folder, () => --count === 0 && running.child.kill('SIGKILL'));
  const { signal } = await running.ended.finally(() => watcher.close());
  return signal;
}

test('a kill during a checkpoint loses nothing', async () => {
  const script = ({ results }) => (results.length ? 'Done.' : command(WIPE));
  const { root, begin, longhaul, cli, before, store } = await project(script, { setUp: MANY });
  put(store, { 'contents/none': '' });
  expect(await killedAt(20, join(store, 'contents'), begin(['go']))).toBe('SIGKILL');
  expect(stateOf(root)).toEqual(before);
  await longhaul(['--continue']);
  expect(existsSync(join(root, 'many'))).toBe(false);
  await cli('undo', '--yes');
  expect(stateOf(root)).toEqual(before);
});

test.each([
  'rm -rf * .[a-z]*',
  `${WIPE}; rm -r src; touch src; rm b; mkdir b; git add -A; git commit -m x; git gc --prune=now`,
])('kills during an undo lose nothing, and the next undo finishes the job, after: %s', async (damage) => {
  const { root, longhaul, start, cli, before } = await project([command(damage), 'Done.'], { setUp: MANY });
  await longhaul(['--no-sandbox', 'go']);
  const killed = (count, folder) =>
    killedAt(count, existsSync(join(root, folder)) ? join(root, folder) : root, start(['undo', '--yes']));
  expect(await killed(1, '.')).toBe('SIGKILL');
  await killed(3, '.');
  await killed(40, 'many');
  expect([/^ +left /m.test((await cli('undo', '--yes')).stdout), stateOf(root)]).toEqual([false, before]);
});
