// What a submitter or a lead leaves behind when it dies, and what it may still do once it has been replaced.
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { cancelJob } from '../src/cluster/cancel.js';
import { JobStream } from '../src/cluster/job-stream.js';
import { TaskQueue } from '../src/cluster/temporal/task-queue.js';
import { isActive } from '../src/conversation/activity.js';
import { Conversation } from '../src/conversation/conversation.js';
import { defineTool } from '../src/index.js';
import { openServices } from '../src/runtime/services.js';
import { withTeam } from '../src/team/index.js';
import { stopWorker } from '../src/workers/finish.js';
import { ALL, calls, gate, never, spawn } from './cast.js';
import { usingCluster } from './cluster.js';
import { call, eventually } from './harness.js';
import { auditLedgers } from './ledgers.js';
import { connect } from './postgres.js';

const { sending } = usingCluster();

/** `die` leaves all as SIGKILL would: nothing more is written, and the leases are free. */
function mortal({ sender, env, cluster }) {
  const journal = connect(env.LONGHAUL_DATABASE_URL);
  const acquired = vi.spyOn(journal, 'acquire');
  async function die() {
    await journal.close();
    for (const { value: lease } of acquired.mock.settledResults) await cluster.journal.release(lease);
  }
  return { runtime: sender({ journal }), die };
}

/** A conversation whose second turn has a job that never reached Temporal. */
async function withStrandedTurn() {
  const place = await sending({ job: [] });
  const { conversation } = await place.sender().run(place.request({ task: 'job 1' }));
  const submit = vi.spyOn(TaskQueue.prototype, 'submit').mockImplementationOnce(never);
  onTestFinished(() => submit.mockRestore());
  const { runtime, die } = mortal(place);
  const lost = runtime.run(place.request({ conversation, task: 'job 2' })).catch(() => {});
  await eventually(() => expect(submit).toHaveBeenCalled());
  await die().then(() => lost);
  return { ...place, conversation, isAtWork: () => isActive(place.cluster.journal, conversation) };
}

/** A job whose first request is never answered, and whose second is. */
const stuckOnce = (asked = 0) => ({ job: () => (asked++ ? 'Done.' : never()) });

test.each([{}, { budget: { maxRounds: 3 } }])(
  'a turn that was never submitted is run on continuing with %j',
  async (more) => {
    const { sender, request, conversation, isAtWork } = await withStrandedTurn();
    const { text } = await sender().run(request({ conversation, task: undefined, ...more }));
    expect([text, await isAtWork()]).toEqual(['job 2 is done.', false]);
  },
);

test('a process without Temporal withdraws such a turn, and leaves the conversation free', async () => {
  const { sender, request, conversation, isAtWork, env, cluster } = await withStrandedTurn();
  const alone = sender({ env: { ...env, LONGHAUL_TEMPORAL_ADDRESS: '' } });
  const { text } = await alone.run(request({ conversation, task: 'job 3' }));
  expect([text, await isAtWork()]).toEqual(['job 3 is done.', false]);
  expect(await cluster.eventsOf(conversation)).toContainEqual({
    type: 'warned',
    message: expect.stringContaining('withdrawn'),
  });
});

test('a turn that is continued under another profile is restarted under it', async () => {
  const place = await sending(stuckOnce());
  const { runtime, die } = mortal(place);
  const { conversation } = await runtime.start(place.request({ task: 'job' }));
  await eventually(() => expect(place.provider.requests).toHaveLength(1));
  await die();
  const profile = { tools: { execute_command: false } };
  await place.sender().run(place.request({ conversation, task: undefined, profile }));
  expect(place.provider.requests.map(({ tools }) => tools.includes('execute_command'))).toEqual([true, false]);
});

/** A team whose program has died while its one worker is in a request. */
async function withOrphan(roles = stuckOnce()) {
  const place = await sending(roles);
  const teamRequest = { key: 't', workspace: place.request().workspace };
  const { runtime, die } = mortal(place);
  const lead = (team) => team.run({ key: 'j', task: 'job' });
  const lost = withTeam(runtime, teamRequest, lead).catch(() => {});
  await eventually(() => expect(place.provider.requests).toHaveLength(1));
  await die().then(() => lost);
  const [root] = await place.cluster.journal.list('default');
  const [worker] = await place.cluster.journal.list('default', { parent: root.id });
  return { ...place, teamRequest, lead, root, worker };
}

test('a program that is run again finds its worker still at work, and pays nothing twice', async () => {
  const reply = gate();
  const { sender, teamRequest, lead, provider } = await withOrphan({ job: () => reply.opened });
  const { text } = await withTeam(sender(), teamRequest, (team) => (reply.open('Done.'), lead(team)));
  expect([text, provider.requests.length]).toEqual(['Done.', 1]);
});

test('a program that fails before it asks for such a worker again stops it too', async () => {
  const { sender, teamRequest, lead, cluster, worker } = await withOrphan();
  await expect(withTeam(sender(), teamRequest, () => Promise.reject(new Error('a bug')))).rejects.toThrow('a bug');
  expect(await isActive(cluster.journal, worker.id)).toBe(false);
  expect((await withTeam(sender(), teamRequest, lead)).text).toBe('Done.');
});

test('a cap that is added on the second run holds such a worker, and counts what it spent', async () => {
  const { sender, teamRequest, lead, base, root, env } = await withOrphan();
  const { text } = await withTeam(sender(), { ...teamRequest, budget: { maxCostUsd: 20 } }, lead);
  const { spent } = await auditLedgers(base, root.id, env.LONGHAUL_DATABASE_URL);
  expect([text, spent.usd > 0]).toEqual(['Done.', true]);
});

test("a lead that has lost its lease cannot halt its successor's worker", async () => {
  const { cluster, root, worker, env } = await withOrphan();
  const { services } = openServices({ env, journal: cluster.journal });
  const stale = await Conversation.load(services, root);
  await stale.acquire();
  await cluster.sql(`UPDATE longhaul.streams SET fence = fence + 1 WHERE id = '${root.id}'`);
  await expect(stopWorker(services, stale, worker.id)).rejects.toMatchObject({ code: 'lease_lost' });
  expect(await (await JobStream.findOpen(services, worker.id)).readEvents()).toEqual([]);
});

test('a submitter that halts its closed job leaves the next one alone', async () => {
  const { sender, request, cluster, env } = await sending({ first: [], job: never });
  const { conversation } = await sender().run(request({ task: 'first' }));
  await sender().start(request({ conversation, task: 'job' }));
  const { services } = openServices({ env, journal: cluster.journal });
  const seen = await Conversation.load(services, { id: conversation, namespace: 'default' });
  await cancelJob(services, undefined, JobStream.fromId(services, `${conversation}#1`), seen);
  expect(await isActive(cluster.journal, conversation)).toBe(true);
});

test('a lead that its next process refuses does not leave its workers at work', async () => {
  const tools = [defineTool({ name: 'mine', description: 'Mine.', input: z.object({}), run: () => '' })];
  const roles = { lead: [calls(spawn('job'), ALL)], job: never };
  const { sender, request, serve, requestsOf, cluster } = await sending(roles, { served: false });
  const equipped = await serve({ tools });
  const { conversation, result } = await sender({ tools }).start(request({ task: 'lead', team: true }));
  await eventually(() => expect(requestsOf('job')).toHaveLength(1));
  // The parked lead moves at once, and the job stays for as long as its request does.
  void equipped.drain({ graceSecs: 600 });
  await serve();
  expect((await result).error.code).toBe('unknown_tool');
  const [job] = await cluster.journal.list('default', { parent: conversation });
  expect(await isActive(cluster.journal, job.id)).toBe(false);
});

test("a lead that waits for a request's reservation, to fund a worker, holds no slot", async () => {
  const [asked, reply] = [gate(), gate()];
  const greedy = calls(spawn('greedy', { budget: { maxRounds: 8 } }));
  const roles = {
    // Of ten rounds it has used two, and one is in flight.
    lead: [calls(spawn('job')), () => asked.opened.then(() => greedy)],
    job: () => (asked.open(), reply.opened),
    other: [],
  };
  const { sender, request, requestsOf } = await sending(roles, { slots: 2 });
  const run = await sender().start(request({ task: 'lead', team: true, budget: { maxRounds: 10 } }));
  await eventually(() => expect(requestsOf('lead')).toHaveLength(2));
  expect((await sender().run(request({ task: 'other' }))).text).toBe('other is done.');
  expect(requestsOf('lead')).toHaveLength(2);
  reply.open('Done.');
  expect((await run.result).outcome).toBe('succeeded');
});

test('the memory of a worker process is not given to a turn whose sender has none', async () => {
  const { sender, request, provider, serve, open, base, env } = await sending({ job: [] }, { served: false });
  await serve({ memory: `${base}/memory` });
  await sender().run(request({ task: 'job' }));
  await open({ env: { ...env, LONGHAUL_TEMPORAL_ADDRESS: '' } }).run(request({ task: 'job' }));
  expect(provider.requests[0].tools).toEqual(provider.requests[1].tools);
});

test('workers that run elsewhere are steered, cancelled, forked and timed out', async () => {
  const asked = { steered: gate(), doomed: gate() };
  const release = gate();
  // Workers with one prefix would wait for the first one's reply to begin.
  const apart = (task, more = {}) => spawn(task, { profile: { prompt: { instructions: task } }, ...more });
  const roles = {
    lead: [
      calls(apart('steered'), apart('doomed'), apart('slow', { budget: { maxSeconds: 0.2 } })),
      () =>
        Promise.all([asked.steered.opened, asked.doomed.opened]).then(() =>
          calls(
            ['steer_agent', { id: 'steered', message: 'Turn left.', reason: 'test' }],
            ['cancel_worker', { id: 'doomed', reason: 'test' }],
            spawn('twin', { continuity: 'fork' }),
          ),
        ),
      () => (release.open(call('list_files', { path: '.' })), calls(ALL)),
    ],
    steered: [() => (asked.steered.open(), release.opened)],
    doomed: () => (asked.doomed.open(), never()),
    slow: never,
    twin: [],
  };
  const { sender, request, cluster, requestsOf, provider, base, env } = await sending(roles);
  const { conversation, text } = await sender().run(request({ task: 'lead', team: true, budget: { maxCostUsd: 50 } }));
  const settled = (await cluster.eventsOf(conversation)).filter(({ type }) => type === 'worker_settled');
  expect([text, provider.refusals]).toEqual(['lead is done.', []]);
  expect(Object.fromEntries(settled.map(({ key, summary }) => [key, summary.ending.outcome]))).toEqual({
    steered: 'succeeded',
    doomed: 'cancelled',
    slow: 'exhausted',
    twin: 'succeeded',
  });
  expect(requestsOf('steered').at(-1).messages.at(-1).text).toContain('Turn left.');
  expect(requestsOf('twin')[0].usage.cacheReadTokens).toBeGreaterThan(0);
  await auditLedgers(base, conversation, env.LONGHAUL_DATABASE_URL);
});
