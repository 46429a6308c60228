// Each process and server of a cluster fails in turn, while commands are running, and the work comes out the same.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ALL, calls, casting, partOf, spawn } from './cast.js';
import { usingCluster } from './cluster.js';
import { commandLine } from './command.js';
import { call, eventually } from './harness.js';
import { auditLedgers } from './ledgers.js';
import * as threeLevels from './three-levels.js';

const { joinCluster } = usingCluster();
const NAMES = ['a', 'b', 'c'];

const ROLES = {
  lead: [calls(...NAMES.map((name) => spawn(`job ${name}`, { workspace: 'shared', check: `test -s ${name}` })), ALL)],
  // The effect comes first, and then the command stands until the test lets it go.
  job: [
    (_, { task }) =>
      call('execute_command', { command: `echo $WORKER >> ${task.at(-1)}; until test -e go; do sleep 0.1; done` }),
  ],
};

/** Three jobs in mid-command, on processes with one slot each unless `args` says otherwise. */
async function inMidCommand({ processes = 3, args = ['--slots', '1'] } = {}) {
  const place = await commandLine({ script: casting(ROLES) });
  const cluster = await joinCluster(place);
  const workers = await cluster.workers(processes, args);
  const submitter = place.begin(['--team', '--max-cost', '20', 'lead']);
  const hasBegun = (name) => existsSync(join(place.root, name)) && place.read(name).endsWith('\n');
  await eventually(() => expect(NAMES.filter(hasBegun), submitter.said.stderr).toEqual(NAMES));
  const [{ id }] = await cluster.journal.list('default');
  const requestsOf = (task) => place.provider.requests.filter((seen) => partOf(ROLES, seen).task === task);

  async function finish(ended = submitter.ended) {
    writeFileSync(join(place.root, 'go'), '');
    const { code, stdout, stderr, report } = await ended;
    expect([code, stdout, place.provider.refusals], stderr).toEqual([0, 'lead is done.\n', []]);
    expect(NAMES.map((name) => place.read(name).trim().split('\n').length)).toEqual([1, 1, 1]);
    const events = await cluster.treeOf(id);
    expect(events.flatMap(({ prefix }) => prefix?.broke ?? [])).toEqual([]);
    const settled = events.filter(({ type }) => type === 'worker_settled');
    expect(settled.map(({ summary }) => summary.ending.checked)).toEqual([true, true, true]);
    const { spent } = await auditLedgers(place.base, id, place.env.LONGHAUL_DATABASE_URL);
    expect(report.cost_usd).toBeCloseTo(spent.usd, 6);
    // Nothing was asked twice, and each agent's second request found its first in the cache.
    for (const task of ['lead', ...NAMES.map((name) => `job ${name}`)]) {
      const [first, second, ...more] = requestsOf(task);
      expect([second.usage.cacheReadTokens, more]).toEqual([first.usage.inputTokens, []]);
    }
    return NAMES.map((name) => requestsOf(`job ${name}`)[1].results[0].text.includes('unknown'));
  }
  const hostOf = (name) => workers.find((worker) => worker.name === place.read(name).trim());
  return { ...place, cluster, workers, submitter, id, requestsOf, hostOf, finish };
}

test('one process is killed and another paused in mid-command, and both turns are taken over', async () => {
  const { cluster, hostOf, requestsOf, finish, id } = await inMidCommand();
  await cluster.worker('spare');
  const [killed, paused] = [hostOf('a'), hostOf('b')];
  killed.child.kill('SIGKILL');
  paused.child.kill('SIGSTOP');
  await eventually(() => expect([requestsOf('job a').length, requestsOf('job b').length]).toEqual([2, 2]));

  paused.child.kill('SIGCONT');
  await eventually(() => expect(paused.said.stderr).toMatch(/taken over/));
  expect(await finish()).toEqual([true, true, false]);
  expect((await cluster.treeOf(id)).filter(({ type }) => type === 'call_finished')).toHaveLength(7);
});

test('the work goes on without its submitter, which finds it again', async () => {
  const { submitter, begin, finish, cluster, id } = await inMidCommand();
  submitter.child.kill('SIGKILL');
  await submitter.ended;
  const refused = await begin(['--continue', 'another task']).ended;
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining('at work in the cluster')]);
  const again = begin(['--continue']);
  expect(await finish(again.ended)).toEqual([false, false, false]);
  expect((await cluster.treeOf(id)).filter(({ type }) => type === 'turn_resumed')).toEqual([]);
});

test('Postgres and Temporal each crash and come back, and no command notices', async () => {
  const { cluster, finish } = await inMidCommand();
  await cluster.restartPostgres({ mode: 'immediate' });
  // For longer than a heartbeat may be missed, so that Temporal hands out each turn a second time.
  await cluster.restartTemporal({ whileDown: () => new Promise((resolve) => setTimeout(resolve, 6000)) });
  expect(await finish()).toEqual([false, false, false]);
});

test('turns end while both servers are away, and are recorded when they return', async () => {
  const { cluster, finish, root } = await inMidCommand({ processes: 1, args: [] });
  const whileDown = async () => {
    writeFileSync(join(root, 'go'), '');
    await new Promise((resolve) => setTimeout(resolve, 1000));
  };
  await cluster.restartTemporal({ whileDown: () => cluster.restartPostgres({ whileDown }) });
  expect(await finish()).toEqual([false, false, false]);
});

test('SIGTERM lets commands end, and hands every turn on with nothing lost', async () => {
  const { cluster, workers, finish } = await inMidCommand({ processes: 1, args: [] });
  const [old] = workers;
  const relief = await cluster.worker('relief');
  old.child.kill('SIGTERM');
  // The lead is parked, so it leaves at once.
  await eventually(() => expect(old.said.stderr).toContain('handed on'));
  expect(await finish()).toEqual([false, false, false]);
  const { code, stderr } = await old.ended;
  expect([code, stderr.match(/handed on/g).length]).toEqual([0, 4]);
  expect(stderr).not.toContain('Temporal: ');
  await eventually(() => expect(relief.said.stderr.match(/succeeded/g)).toHaveLength(4));
});

test('a drain that outlasts its grace stops the commands, whose outcome is then unknown', async () => {
  const { cluster, workers, finish } = await inMidCommand({ processes: 1, args: ['--grace', '0'] });
  workers[0].child.kill('SIGTERM');
  expect((await workers[0].ended).code).toBe(0);
  await cluster.worker('relief');
  expect(await finish()).toEqual([true, true, true]);
});

// For more of them: LONGHAUL_TEST_SEEDS=1,2,3 npm run test:cluster -- -t 'random writes'
const SEEDS = (process.env.LONGHAUL_TEST_SEEDS ?? '1').split(',').map(Number);

test.each(SEEDS)('a tree whose processes die at random writes comes out the same (seed %i)', async (seed) => {
  const { begin, read, provider, base, env } = await commandLine({ script: casting(threeLevels.ROLES) });
  const cluster = await joinCluster({ base, env });
  // Together these are fewer than a whole run makes, so every one of the processes dies.
  const points = fc.sample(fc.noBias(fc.integer({ min: 1, max: 40 })), { seed, numRuns: 3 });
  const doomed = await Promise.all(
    points.map((n) => cluster.worker('doomed', [], { LONGHAUL_CRASH_AT: `written:${n}` })),
  );
  const submitter = begin(['--team', '--max-cost', '20', 'lead']);
  await Promise.race([Promise.all(doomed.map(({ ended }) => ended)), submitter.ended]);
  await cluster.worker('sound');

  const { code, stdout, stderr, report } = await submitter.ended;
  expect([code, stdout, provider.refusals, report.prefix_breaks], stderr).toEqual([0, 'total 46\n', [], []]);
  expect(doomed.map(({ child }) => child.signalCode)).toEqual(Array(3).fill('SIGKILL'));
  expect(read('log').trim().split('\n').sort()).toEqual(threeLevels.LEAVES);
  await auditLedgers(base, report.conversation, env.LONGHAUL_DATABASE_URL);
});
