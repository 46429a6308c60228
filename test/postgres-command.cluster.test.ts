// Real processes on one Postgres, with no Temporal.
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { createRuntime } from '../src/runtime/runtime.js';
import { ALL, calls, casting, gate, spawn } from './cast.js';
import { BIN, commandLine, launch, processesLike } from './command.js';
import { call, eventually, OPUS, scratch } from './harness.js';
import { usePostgres } from './postgres.js';

const { database, restart } = usePostgres();

async function onPostgres(options = {}) {
  const { url, sql } = await database();
  const place = await commandLine({ ...options, env: { LONGHAUL_DATABASE_URL: url } });
  const node = (args, env = {}) =>
    launch([process.execPath, ...args], { cwd: place.root, env: { ...place.env, ...env } });
  const library = JSON.stringify(pathToFileURL('dist/index.js'));
  return {
    ...place,
    url,
    sql,
    command: (args, env) => node([BIN, ...args], env).ended,
    /** Runs `body` in a process of its own, with a `runtime` that it never closes. */
    program: (options, body) =>
      node([
        '--input-type=module',
        '--eval',
        `const runtime = (await import(${library})).createRuntime(${JSON.stringify({ model: OPUS, ...options })}); ${body}`,
      ]).ended,
  };
}

/** A command that has started, and goes on until the file `go` exists. */
const waiting = call('execute_command', { command: 'echo once >> log; until [ -e go ]; do sleep 0.05; done' });
const started = ({ read }) => eventually(() => expect(read('log')).toBe('once\n'));

test('a team runs, goes on, is shown and is pruned, and the password is nowhere', async () => {
  const steer = ['steer_agent', { id: 'job', message: 'Be brief.', reason: 'long' }];
  const [asked, steered] = [gate(), gate()];
  const place = await onPostgres({
    script: casting({
      lead: [
        calls(spawn('job'), ['execute_command', { command: 'env; cat .env' }]),
        () => asked.opened.then(() => calls(steer)),
        () => (steered.open(), calls(ALL)),
        call('ask_parent', { question: 'Ship it?' }),
        ({ results }) => `You said ${results[0].text}`,
      ],
      job: [() => (asked.open(), steered.opened.then(() => call('list_files')))],
    }),
  });
  const { longhaul, command, sql, url, provider } = place;
  const { password } = new URL(url);
  writeFileSync(join(place.root, '.env'), `DB=${url}\nPW=${password}\n`);
  expect((await longhaul(['--team', '--yes', 'lead'])).report.outcome).toBe('blocked');
  expect(await longhaul(['--continue', '--answer', 'yes'])).toMatchObject({ code: 0, stdout: 'You said yes\n' });

  const [runs, show, page, doctor] = await Promise.all(
    [['runs'], ['show', '--full'], ['report', '--html', '-'], ['doctor', '--no-sandbox']].map((args) => command(args)),
  );
  expect([runs, show, page, doctor].map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  expect(runs.stdout).toMatch(/Done.*lead/);
  expect(show.stdout).toContain('PW=[redacted key]');
  expect(page.stdout).toContain('<html');
  expect(doctor.stdout).toMatch(/^ok +journal +Postgres, reached at postgres:\/\/127\.0\.0\.1:\d+\/longhaul_1$/m);
  const everything = JSON.stringify([provider.requests, doctor, await sql('TABLE entries'), await sql('TABLE blobs')]);
  expect(everything).toContain('Your lead says: Be brief.');
  for (const secret of [password, 'LONGHAUL_DATABASE_URL']) expect(everything).not.toContain(secret);
  expect(existsSync(place.journal)).toBe(false);

  expect((await command(['prune', '--older-than', '0d'])).stderr).toContain('Erased 1 run.');
  expect(await sql('TABLE entries')).toEqual([]);
});

test('two processes that race for one shared budget keep within it', async () => {
  const both = gate();
  const racers = new Set();
  const { program, sql } = await onPostgres({
    async script({ body, text }) {
      if (racers.add(/racer \d/.exec(text)[0]).size === 2) both.open();
      await both.opened;
      return { ...call('list_files'), usage: { inputTokens: 1000, outputTokens: Math.min(990, body.max_tokens) } };
    },
  });
  const options = {
    prices: { [OPUS]: { input: 1, output: 100, cacheRead: 0.1 } },
    defaults: { model: { maxOutputTokens: 1000 } },
  };
  const race = (racer) =>
    program(
      options,
      `const budget = { shared: { name: 'month', maxCostUsd: 2 } };
       const request = { task: 'racer ${racer}', workspace: { root: '.', sandbox: false }, budget };
       console.log(JSON.stringify(await Promise.all([1, 2, 3].map(() => runtime.run(request)))));`,
    );
  const ends = await Promise.all([race(1), race(2)]);
  expect(ends.map(({ code, stderr }) => [code, stderr])).toEqual(Array(2).fill([0, '']));
  const results = ends.flatMap(({ stdout }) => JSON.parse(stdout));
  expect(results.map(({ error }) => error.code)).toEqual(Array(6).fill('max_cost'));
  const spent = results.reduce((total, { costUsd }) => total + costUsd, 0);
  expect(spent).toBeGreaterThan(1.9);
  expect(spent).toBeLessThan(2.001);
  const [{ event }] = await sql(`SELECT event::json FROM entries JOIN streams ON id = stream
                                 WHERE id LIKE '~budget%' AND parent IS NULL AND seq = length`);
  expect(event).toMatchObject({ spent: { usd: expect.closeTo(spent, 6) }, inFlight: { usd: 0 } });
});

test('an approval that one process waits for is answered by another', async () => {
  const { program, env, root, read } = await onPostgres({
    script: [call('write_file', { path: 'made', content: 'yes' }), 'Done.'],
  });
  const ended = program(
    { defaults: { permissions: { write_file: 'ask' } } },
    `const request = { task: 'Write.', workspace: { root: '.', sandbox: false } };
     console.log((await runtime.run(request, { approve: 'wait' })).text);`,
  );
  const runtime = createRuntime({ env });
  onTestFinished(() => runtime.close());
  const pending = await eventually(async () => {
    const [{ approvals }] = await runtime.conversations({ folder: root });
    expect(approvals).toHaveLength(1);
    return approvals[0];
  });
  await runtime.answer(pending.conversation, pending.id, true);
  expect([await ended, read('made')]).toMatchObject([{ code: 0, stdout: 'Done.\n' }, 'yes']);
});

test('a process paused past its lease is replaced, and records nothing when it comes back', async () => {
  const place = await onPostgres({ script: [waiting, 'Taken over.'] });
  const { begin, command, sql, read, results } = place;
  const paused = begin(['--yes', 'Do it.']);
  await started(place);
  paused.child.kill('SIGSTOP');
  const carryOn = () => command(['run', '--continue', '--no-sandbox', '--yes']);
  await eventually(async () => expect(await sql('SELECT FROM streams WHERE expires_at > now()')).toEqual([]));
  expect(await carryOn()).toMatchObject({ code: 0, stdout: 'Taken over.\n' });
  expect(results()[0].text).toMatch(/unknown/);

  const recorded = await sql('SELECT * FROM entries ORDER BY stream, seq');
  writeFileSync(join(place.root, 'go'), '');
  paused.child.kill('SIGCONT');
  expect(await paused.ended).toMatchObject({ code: 1, stderr: expect.stringContaining('has taken over') });
  expect([await sql('SELECT * FROM entries ORDER BY stream, seq'), read('log')]).toEqual([recorded, 'once\n']);
});

test('a run rides out a crash of the server, and one that is killed is replaced at once', async () => {
  const place = await onPostgres({
    script: [waiting, call('execute_command', { command: 'touch hung; sleep 600' }), 'Done.'],
  });
  const first = place.begin(['--yes', 'Do it.']);
  await started(place);
  await restart({ mode: 'immediate', whileDown: () => writeFileSync(join(place.root, 'go'), '') });
  await eventually(() => place.read('hung'));
  first.child.kill('SIGKILL');
  await first.ended;
  await place.sql(`UPDATE streams SET expires_at = 'infinity'`);
  expect(await place.longhaul(['--yes', '--continue'])).toMatchObject({
    code: 0,
    report: { rounds: 3, prefix_breaks: [] },
  });
  expect(place.read('log')).toBe('once\n');
});

test('without pg installed SQLite works, and a URL names the command that installs it', async () => {
  const { env, root, url } = await onPostgres();
  const install = scratch();
  for (const name of ['dist', 'package.json']) cpSync(name, join(install, name), { recursive: true });
  mkdirSync(join(install, 'node_modules'));
  for (const name of readdirSync('node_modules').filter((each) => each !== 'pg'))
    symlinkSync(resolve('node_modules', name), join(install, 'node_modules', name));
  const doctor = (LONGHAUL_DATABASE_URL) =>
    launch([process.execPath, join(install, 'dist/cli/main.js'), 'doctor', '--no-sandbox'], {
      cwd: root,
      env: { ...env, LONGHAUL_DATABASE_URL },
    }).ended;
  expect(await Promise.all([doctor(''), doctor(url)])).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^ok +journal +SQLite/m) },
    { code: 1, stdout: expect.stringMatching(/^fail +journal .*npm install pg/m) },
  ]);
});

test('the cluster script prints its variables, and its servers end with it even if it is killed', async () => {
  const temp = scratch();
  chmodSync(temp, 0o755);
  const script = launch([process.execPath, 'scripts/cluster.mjs', '--no-temporal'], {
    env: { ...process.env, TMPDIR: temp },
  });
  await eventually(() => expect(script.said.stdout).toMatch(/^export LONGHAUL_DATABASE_URL=postgres:/));
  expect(processesLike(temp)).not.toEqual([]);
  script.child.kill('SIGKILL');
  await eventually(() => expect([processesLike(temp), readdirSync(temp)]).toEqual([[], []]));
});
