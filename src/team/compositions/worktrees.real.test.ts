import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launch } from '../../../test/command.js';
import { call, OPUS, put, scratch } from '../../../test/harness.js';
import { verify, worktreeFanout } from './index.js';
import { stage, vote } from './team.fixture.js';

const FILES = {
  'list.txt': 'a\nb\nc\nd\n',
  '.gitignore': 'node_modules/\nout/\n*.log\n__pycache__/\n',
  'node_modules/dep/index.js': '',
};

/** Each worker runs the command in its task. */
async function project(answer = (_said) => undefined, env = {}) {
  const place = await stage(
    (said, { messages }) =>
      answer(said) ??
      (messages.length > 1 ? 'Done.' : call('execute_command', { command: /Run `(.*?)`/.exec(said)[1] })),
    { files: FILES, env },
  );
  const sh = (line) => execFileSync('sh', ['-c', line], { cwd: place.root, env: place.env }).toString();
  sh('git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -qm First');
  const play = (work, more) => place.play(work, { workspace: { root: place.root }, ...more });
  const copies = () => readdirSync(place.base, { recursive: true }).filter((path) => path.endsWith('copy.json'));
  return { ...place, sh, play, copies };
}

const running = (...commands) => commands.map((command) => `Run \`${command}\``);

test('worktreeFanout merges checked patches in order, and says what became of each', async () => {
  const { play, read, root, sh, copies, requests } = await project();
  const tasks = running(
    'sed -i s/a/A/ list.txt',
    'sed -i s/d/D/ list.txt',
    'sed -i s/a/X/ list.txt; touch lost',
    'touch bad',
    'true',
    'sed -i s/a/A/ list.txt',
    'mkdir -p hooks && touch hooks/planted',
  );
  sh('git config core.hooksPath hooks');
  const check = 'git log -1 && node -e "require(\'dep\')" && test ! -e bad';
  const work = async (team) =>
    (await worktreeFanout(team, { key: 'w', tasks, check })).map(({ merge }) => merge.outcome);
  const outcomes = ['applied', 'applied', 'conflict', 'unchecked', 'empty', 'already-applied', 'refused'];

  expect(await play(work)).toEqual(outcomes);
  expect(read('list.txt')).toBe('A\nb\nc\nD\n');
  expect(sh('git status --short')).toBe(' M list.txt\n');
  expect(copies()).toEqual([]);

  const count = requests.length;
  put(root, FILES);
  expect(await play(work)).toEqual(outcomes);
  expect([read('list.txt'), requests.length]).toEqual([FILES['list.txt'], count]);
});

test('a confined worker cannot change the original, its packages or its branches', async () => {
  const { play, root, sh, read } = await project();
  const tasks = running(
    `git branch mine; echo x > node_modules/dep/index.js; touch ${root}/out ${root}/.git/objects/out; touch in`,
  );
  const [{ merge }] = await play((team) => worktreeFanout(team, { key: 'w', tasks, check: 'git rev-parse mine' }));
  expect(merge).toEqual({ outcome: 'applied', files: ['in'] });
  expect([sh('git branch --list mine'), read('node_modules/dep/index.js')]).toEqual(['', '']);
  expect(['out', '.git/objects/out'].filter((name) => existsSync(join(root, name)))).toEqual([]);
});

test('an interrupted worker goes on in its copy, which is then removed', async () => {
  const { play, read, copies } = await project();
  const work = (team) =>
    worktreeFanout(team, { key: 'w', tasks: running('echo e >> list.txt'), check: 'grep e list.txt' });
  await expect(play(work, { stopAfter: 1 })).rejects.toMatchObject({ code: 'interrupted' });
  expect(read('list.txt')).toBe(FILES['list.txt']);
  expect(await play(work)).toMatchObject([{ merge: { outcome: 'applied' } }]);
  expect([read('list.txt'), copies()]).toEqual(['a\nb\nc\nd\ne\n', []]);
});

test('after a SIGKILL among the workers, a rerun merges each change once and leaves no copy', async () => {
  let victim;
  const { play, read, copies, base, root, env } = await project((said) => {
    if (said.includes('KILL')) victim?.child.kill('SIGKILL');
  });
  const options = { key: 'w', tasks: running('echo e >> list.txt', 'echo KILL >> other.txt'), check: 'true' };
  const program = `
    import { createRuntime } from 'longhaul';
    import { withTeam, worktreeFanout } from 'longhaul/team';
    const [settings, request, options] = JSON.parse(process.argv[1]);
    await withTeam(createRuntime(settings), request, (team) => worktreeFanout(team, options));`;
  const given = [
    { model: OPUS, journal: join(base, 'state/journal.db') },
    { key: 'team', workspace: { root } },
    options,
  ];
  victim = launch([process.execPath, '--input-type=module', '-e', program, JSON.stringify(given)], { env });
  expect((await victim.ended).signal).toBe('SIGKILL');
  expect(copies()).not.toEqual([]);
  victim = undefined;

  const results = await play((team) => worktreeFanout(team, options));
  expect(results.map(({ outcome }) => outcome)).toEqual(['succeeded', 'succeeded']);
  expect([read('other.txt'), copies()]).toEqual(['KILL\n', []]);
  // The first worker may have died with its command under way, and that command is never run again.
  expect(read('list.txt')).toMatch(/^a\nb\nc\nd\n(e\n)?$/);
});

test("verify shows judges an isolated worker's patch, and lets it go on from there", async () => {
  const { play, read } = await project((said) => {
    if (said.includes('Judge the work')) return vote(said.includes('+two'), 'Not one.');
    return said.includes('Not one.') ? call('execute_command', { command: 'echo two >> n' }) : undefined;
  });
  await play(async (team) => {
    const { verdict, last } = await verify(team, { key: 'v', task: running('echo one > n')[0], workspace: 'isolated' });
    expect(verdict).toBe('accepted');
    await team.apply(last.patch);
  });
  expect(read('n')).toBe('one\ntwo\n');
});

test('ignored output is merged, caches are not, and two workers that both wrote a log do not conflict', async () => {
  const { play, read, root } = await project();
  const tasks = running(
    'mkdir out __pycache__; echo sum > out/sum.csv; echo one > test.log; touch __pycache__/a.pyc',
    'echo e >> list.txt; echo two > test.log',
    'echo three > test.log',
  );
  const results = await play((team) => worktreeFanout(team, { key: 'w', tasks, check: 'test -s test.log' }));
  expect(results.map(({ merge }) => merge)).toMatchObject([
    { outcome: 'applied', files: ['out/sum.csv', 'test.log'] },
    { outcome: 'applied', files: ['list.txt'], skipped: ['test.log'] },
    { outcome: 'conflict', files: ['test.log'] },
  ]);
  expect([read('out/sum.csv'), read('test.log'), existsSync(join(root, '__pycache__'))]).toEqual([
    'sum\n',
    'one\n',
    false,
  ]);
});

test("ignored output that is large or would replace the user's own is kept and named, on a rerun too", async () => {
  const { play, read, root, copies } = await project();
  put(root, { 'mine.log': 'mine\n', 'same.log': 'same\n' });
  const tasks = running('mkdir out; head -c 20000000 /dev/zero > out/big; echo new > mine.log; echo same > same.log');
  const work = (team) => worktreeFanout(team, { key: 'w', tasks, check: 'test -s out/big' });
  for (const [{ kept, outcome }] of [await play(work), await play(work)]) {
    expect([outcome, kept.files, kept.count]).toEqual(['succeeded', ['mine.log', 'out/big'], 2]);
    expect(readFileSync(join(kept.folder, 'mine.log'), 'utf8')).toBe('new\n');
    expect(readFileSync(join(kept.folder, 'out/big')).length).toBe(20_000_000);
  }
  expect([read('mine.log'), copies()]).toEqual(['mine\n', []]);
});

test('a worker that goes on has all its ignored files again', async () => {
  const again = call('execute_command', { command: 'cat new.log mine.log > seen; echo more >> mine.log' });
  const { play, read, root } = await project((said) => {
    if (said.includes('Judge the work')) return vote(said.includes('b/seen'), 'Again.');
    return said.includes('Again.') ? again : undefined;
  });
  put(root, { 'mine.log': 'mine\n' });
  const [task] = running('echo 1 > new.log; echo 2 > mine.log');
  const { kept } = await play(async (team) => {
    const { last } = await verify(team, { key: 'v', task, workspace: 'isolated' });
    await team.apply(last.patch);
    return last;
  });
  expect([read('seen'), read('new.log'), read('mine.log')]).toEqual(['1\n2\n', '1\n', 'mine\n']);
  expect(readFileSync(join(kept.folder, 'mine.log'), 'utf8')).toBe('2\nmore\n');
});

test('a patch that passes alone but breaks the check with an earlier one is not merged', async () => {
  const { play, sh, copies } = await project();
  const tasks = running('git mv list.txt renamed.txt', 'ln -s list.txt link', 'touch other');
  const check = 'test ! -L link || cat link';
  const results = await play((team) => worktreeFanout(team, { key: 'w', tasks, check }));
  expect(results.map(({ merge }) => merge.outcome)).toEqual(['applied', 'unchecked', 'applied']);
  expect(results[1].merge.message).toMatch(/not with the patches before it[^]*No such file/);
  expect([sh('ls'), copies()]).toEqual(['node_modules\nother\nrenamed.txt\n', []]);
});

test('where no sandbox starts, the patches are checked together unconfined, as each was alone', async () => {
  const bin = scratch();
  writeFileSync(join(bin, 'bwrap'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
  const { play } = await project(undefined, { PATH: `${bin}:${process.env.PATH}` });
  const options = { key: 'w', tasks: running('touch a', 'touch b'), check: 'test ! -e a || test ! -e b' };
  const results = await play((team) => worktreeFanout(team, options), { approve: () => true });
  expect(results.map(({ sandbox, merge }) => [sandbox, merge.outcome])).toEqual([
    ['unavailable', 'applied'],
    ['unavailable', 'unchecked'],
  ]);
});

test("a check that needs what only a worker's copy had keeps no patch from merging", async () => {
  const { play } = await project();
  const tasks = running('touch a; git branch mine', 'touch b; git branch mine');
  const results = await play((team) => worktreeFanout(team, { key: 'w', tasks, check: 'git rev-parse mine' }));
  expect(results.map(({ merge }) => merge.outcome)).toEqual(['applied', 'applied']);
});
