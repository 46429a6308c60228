// Workers in the real sandbox, with real git.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ALL, calls, gate, spawn, team } from '../../../test/cast.js';
import { call } from '../../../test/harness.js';

const sh = (command) => ['execute_command', { command }];
const copiesIn = (base) => readdirSync(join(base, 'state')).filter((name) => name.includes('copies'));

async function repository(roles, files = { a: 'one\n' }) {
  const place = await team(roles, { files, workspace: { sandbox: true } });
  execFileSync('sh', ['-c', 'git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm first'], {
    cwd: place.root,
  });
  return place;
}

test('a read-only worker can run commands but change nothing, even where the sandbox is off', async () => {
  const { lead, seenBy, read } = await team(
    { lead: [calls(spawn('job'), ALL)], job: [calls(sh('cat a'), sh('echo two > a'))] },
    { files: { a: 'one\n' } },
  );
  await lead({}, { approve: () => true });
  expect([seenBy('job'), read('a')]).toEqual([['one', expect.stringContaining('Read-only file system')], 'one\n']);
});

test("an isolated worker's checked changes reach the lead's folder only as a patch that it applies", async () => {
  const job = (n) => spawn(`job ${n}`, { workspace: 'isolated', check: `grep -q ${n} a` });
  const { lead, seenBy, read, base } = await repository({
    lead: [calls(job(1), job(2), ALL, sh('cat a'), ['apply_patch', { id: 'job 1' }], ['apply_patch', { id: 'job 2' }])],
    job: [(_, { task }) => calls(sh(`echo ${task} > a`))],
  });
  await lead();
  const [, , updates, before, first, second] = seenBy('lead');
  expect(updates).toMatch(/\(job 1\) succeeded, checked[\s\S]*-one\n\+job 1/);
  expect([before, first, second, read('a'), copiesIn(base)]).toEqual([
    'one',
    'applied: a.',
    expect.stringMatching(/^conflict/),
    'job 1\n',
    [],
  ]);
});

test("the lead is given an isolated worker's ignored output, or told where it is kept", async () => {
  const job = (name) => spawn(name, { workspace: 'isolated', check: `test -s ${name}.out` });
  const { lead, seenBy, read, base, runtime } = await repository(
    {
      lead: [calls(job('new'), job('old'), ALL, ['apply_patch', { id: 'new' }])],
      new: [calls(sh('echo made > new.out'))],
      old: [calls(sh('echo made > old.out'))],
    },
    { '.gitignore': '*.out\n', 'old.out': 'mine\n' },
  );
  const { conversation } = await lead();
  const [, , updates, applied] = seenBy('lead');
  expect(updates).not.toContain('It changed no file');
  expect(updates).toMatch(/kept for the user in \S+: old\.out\./);
  expect([applied, read('new.out'), read('old.out')]).toEqual(['applied: new.out.', 'made\n', 'mine\n']);
  await runtime.deleteConversation(conversation);
  expect(readdirSync(join(base, 'state')).filter((name) => name.includes('kept'))).toEqual([]);
});

test('an isolated worker that is resumed finds its earlier changes', async () => {
  const attempt = (maxRounds) => [spawn('job', { workspace: 'isolated', budget: { maxRounds } }), ALL];
  const { lead, read } = await repository({
    lead: [calls(...attempt(1), ...attempt(5), ['apply_patch', { id: 'job' }])],
    job: [calls(sh('echo two >> a')), 'Halfway.', calls(sh('echo three >> a'))],
  });
  await lead();
  expect(read('a')).toBe('one\ntwo\nthree\n');
});

test('what the lead may not read or write, an isolated worker cannot reach by way of its copy', async () => {
  const place = await repository(
    {
      lead: [calls(spawn('job', { workspace: 'isolated' }), ALL), call('apply_patch', { id: 'job' })],
      job: [
        () =>
          calls(sh(`cat secrets/key ${place.root}/secrets/key; echo x > locked`), [
            'read_file',
            { path: `${place.root}/secrets/key` },
          ]),
      ],
    },
    { 'secrets/key': 'hunter2', locked: '' },
  );
  await place.lead({
    profile: { permissions: { read_file: { 'secrets/**': 'deny' }, write_file: { locked: 'deny' } } },
  });
  expect(place.seenBy('job').join()).not.toContain('hunter2');
  expect([place.seenBy('lead').at(-1), place.read('locked')]).toEqual([expect.stringMatching(/^denied/), '']);
});

test('while a lead waits for leave to apply a patch, its workers can write', async () => {
  const [asked, written] = [gate(), gate()];
  const { lead, read } = await repository({
    lead: [
      calls(spawn('job', { workspace: 'isolated' }), ALL, spawn('other', { workspace: 'shared' })),
      call('apply_patch', { id: 'job' }),
    ],
    job: [calls(sh('echo two > a'))],
    other: [
      () => asked.opened.then(() => call('write_file', { path: 'b', content: '' })),
      () => (written.open(), 'Done.'),
    ],
  });
  const approve = () => (asked.open(), written.opened.then(() => true));
  await lead({ profile: { permissions: { write_file: { a: 'ask' } } } }, { approve });
  expect(read('a')).toBe('two\n');
});

test("a fork's isolated worker gets a copy of the lead's folder", async () => {
  const { lead, seenBy } = await repository({
    lead: [calls(spawn('twin', { continuity: 'fork', workspace: 'shared' }), ALL)],
    twin: [calls(spawn('job', { workspace: 'isolated' }), ALL)],
    job: [calls(sh('ls'))],
  });
  await lead();
  expect(seenBy('job')).toEqual(['a']);
});

test('a worker that has only read can be given a copy for its next task', async () => {
  const followUp = ['spawn_worker', { task: 'mend', continuity: 'resume', workspace: 'isolated' }];
  const { lead, seenBy } = await repository({
    lead: [calls(spawn('job'), ALL, followUp, ALL)],
    job: [],
    mend: [calls(sh('echo two > a'))],
  });
  await lead();
  expect(seenBy('lead').at(-1)).toContain('-one\n+two');
});
