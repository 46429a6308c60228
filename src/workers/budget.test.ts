import { describe, expect, test } from 'vitest';
import { ALL, calls, gate, never, spawn, team } from '../../test/cast.js';
import { call, eventually, OPUS, whileTimePasses } from '../../test/harness.js';
import { auditLedgers } from '../../test/ledgers.js';
import { withTeam } from '../team/index.js';
import { fakeClock } from '../testing/index.js';

const prices = { [OPUS]: { input: 1, output: 100, cacheRead: 0.1 } };
const cheap = (reply) => ({ ...reply, usage: { inputTokens: 100, outputTokens: 1 } });
const thirtyCents = ({ body }) => ({
  ...call('list_files'),
  usage: { inputTokens: 1000, outputTokens: Math.min(2990, body.max_tokens) },
});
const jobs = (count, more = {}) => Array.from({ length: count }, (_, n) => spawn(`job ${n}`, more));

test('a dollar holds for five workers at 30 cents a call, one looping on errors, and across a resume', async () => {
  const clock = fakeClock();
  const flaky = ({ body }) => ({ ...thirtyCents({ body }), text: 'Nearly', fail: 'error-event' });
  const place = await team(
    { lead: [cheap(calls(spawn('flaky'), ...jobs(4), ALL))], job: thirtyCents, flaky },
    { clock, runtime: { prices } },
  );
  const stopped = await whileTimePasses(clock, place.lead({ budget: { maxCostUsd: 1 } }), (ms) => ms <= 60_000);
  expect(stopped).toMatchObject({ outcome: 'exhausted', error: { code: 'max_cost' } });
  const { spent } = await auditLedgers(place.base, stopped.conversation);
  expect(spent.usd).toBeGreaterThan(0.95);
  expect(spent.usd).toBeLessThanOrEqual(1);

  const sent = place.provider.requests.length;
  expect(await place.resume(stopped)).toMatchObject({ outcome: 'exhausted', knownCostUsd: stopped.knownCostUsd });
  expect(place.provider.requests).toHaveLength(sent);
});

test('a cap is passed by no more than the error in the estimates of the prompts in flight', async () => {
  const [workers, surprise] = [4, 50_000];
  const all = gate();
  let waiting = 0;
  const underestimated = ({ body, usage }) => {
    if (++waiting === workers) all.open();
    return all.opened.then(() => ({
      ...call('list_files'),
      usage: { inputTokens: usage.inputTokens + surprise, outputTokens: body.max_tokens },
    }));
  };
  const { runtime, root } = await team({ job: underestimated }, { runtime: { prices } });
  const profile = { model: { cache: 'off', maxOutputTokens: 1000 } };
  const { usd } = await withTeam(
    runtime,
    { key: 't', workspace: { root }, budget: { maxCostUsd: 0.5 } },
    async (team) => {
      await Promise.all(jobs(workers).map(([, job]) => team.run({ ...job, profile })));
      return team.balance();
    },
  );
  expect(usd.spent).toBeGreaterThan(0.5);
  expect(usd.spent).toBeLessThanOrEqual(0.5 + (workers * surprise) / 1e6);
});

test("a worker's budget is reserved at its spawn, settled once, and the rest refunded", async () => {
  const done = gate();
  const { runtime, requestsOf } = await team(
    { job: [() => done.opened.then(() => ({ text: 'Done.', usage: { inputTokens: 1000, outputTokens: 990 } }))] },
    { runtime: { prices } },
  );
  const job = { key: 'a', task: 'job', budget: { maxCostUsd: 0.6, maxRounds: 4 } };
  const request = { key: 't', budget: { maxCostUsd: 1, maxRounds: 10 } };
  const settled = {
    usd: { total: 1, free: 0.9, reserved: 0, spent: 0.1 },
    rounds: { total: 10, free: 9, reserved: 0, spent: 1 },
  };
  await withTeam(runtime, request, async (team) => {
    const running = team.run(job);
    await eventually(() => expect(requestsOf('job')).toHaveLength(1));
    expect(await team.balance()).toEqual({
      usd: { total: 1, free: 0.4, reserved: 0.6, spent: 0 },
      rounds: { total: 10, free: 6, reserved: 4, spent: 0 },
    });
    done.open();
    await running;
    expect(await team.balance()).toEqual(settled);
  });
  expect(await withTeam(runtime, request, (team) => team.run(job).then(() => team.balance()))).toEqual(settled);
});

test('code waits for a refund, and gets an exhausted result if none can come', async () => {
  const { runtime } = await team({ job: [] });
  const results = await withTeam(runtime, { key: 't', budget: { maxRounds: 5 } }, (team) =>
    Promise.all([4, 4, 6].map((maxRounds, n) => team.run({ key: `${n}`, task: 'job', budget: { maxRounds } }))),
  );
  expect(results.map(({ outcome }) => outcome)).toEqual(['succeeded', 'succeeded', 'exhausted']);
});

describe('a lead', () => {
  test('that asks for more than is free is refused with the remedy', async () => {
    const { lead, seenBy } = await team({ lead: [calls(spawn('job', { budget: { maxTokens: 1e6 } }))] });
    await lead({ budget: { maxTokens: 200_000 } });
    expect(seenBy('lead')).toEqual([
      expect.stringMatching(/^budget_exhausted: .*1000000 tokens.*is free\. Ask for less/),
    ]);
  });

  test('that has given all its rounds away waits to get some back', async () => {
    const { lead } = await team({
      lead: [calls(spawn('job', { budget: { maxRounds: 4 } })), calls(ALL)],
      job: [call('list_files')],
    });
    expect(await lead({ budget: { maxRounds: 5 } })).toMatchObject({ outcome: 'succeeded', rounds: 3 });
  });

  test('shares its rounds with its workers, each of which gets one wrap-up', async () => {
    const { lead, provider, base } = await team({
      lead: [calls(...jobs(3), ALL)],
      job: () => call('list_files'),
      'The round': ['Wrapped up.'],
    });
    const { outcome, conversation } = await lead({ budget: { maxRounds: 10 } });
    expect([outcome, provider.requests.length]).toEqual(['exhausted', 10 + 4]);
    expect((await auditLedgers(base, conversation)).spent.rounds).toBe(10);
  });

  test('is held to a token limit together with its workers', async () => {
    const { lead, provider } = await team({ lead: [calls(...jobs(3), ALL)], job: () => call('list_files') });
    expect((await lead({ budget: { maxTokens: 30_000 } })).error.code).toBe('max_tokens');
    expect(provider.bill.inputTokens + provider.bill.outputTokens).toBeLessThan(30_000);
  });

  test('stops its whole tree at its time limit, which a restart does not reset', async () => {
    const clock = fakeClock();
    const { startLead, resume, requestsOf } = await team(
      { lead: [calls(spawn('job'), ALL)], job: [() => (clock.now() < due ? never() : 'In time.')] },
      { clock },
    );
    const due = clock.now() + 60_000;
    const run = await startLead({ budget: { maxSeconds: 60 } });
    await eventually(() => expect(requestsOf('job')).toHaveLength(1));
    await clock.advance(60_000);
    expect([(await run.result).error.code, (await resume(run)).error.code, requestsOf('job').length]).toEqual([
      'max_time',
      'max_time',
      1,
    ]);
    expect((await resume(run, { budget: { maxSeconds: 120 } })).outcome).toBe('succeeded');
  });

  test('that is first capped on a resume starts from all that its tree has spent and holds', async () => {
    let hangs = true;
    const profile = { tools: { spawn_worker: true, await_event: true } };
    const { startLead, resume, requestsOf, base } = await team({
      lead: [calls(spawn('mid', { profile }), ALL)],
      mid: [calls(spawn('job 1', { budget: { maxRounds: 5 } }), spawn('job 2'), ALL)],
      job: [call('list_files'), () => (hangs ? never() : 'Done.')],
    });
    const controller = new AbortController();
    const run = await startLead({}, { signal: controller.signal });
    await eventually(() => expect([requestsOf('job 1').length, requestsOf('job 2').length]).toEqual([2, 2]));
    controller.abort();
    await run.result;
    hangs = false;
    expect((await resume(run, { budget: { maxRounds: 50 } })).outcome).toBe('succeeded');
    expect((await auditLedgers(base, run.conversation)).spent.rounds).toBe(8);
  });
});

test('no more workers are at work than there are slots', async () => {
  let [working, most] = [0, 0];
  const work = async () => {
    most = Math.max(most, ++working);
    await eventually(() => expect(most).toBe(3));
    working--;
    return 'Done.';
  };
  const { runtime } = await team({ job: [work] });
  const profile = { model: { cache: 'off' } };
  await withTeam(runtime, { key: 't', budget: { maxConcurrency: 3 } }, (team) =>
    Promise.all(jobs(12).map(([, job]) => team.run({ ...job, profile }))),
  );
  expect(most).toBe(3);
});

test('a team whose code throws leaves its workers to be resumed, and one that returns cancels them', async () => {
  const { runtime, requestsOf } = await team({ job: [never] });
  const leave = (attempt, then) =>
    withTeam(runtime, { key: 't' }, async (team) => {
      void team.run({ key: 'a', task: 'job' });
      await eventually(() => expect(requestsOf('job')).toHaveLength(attempt));
      await expect(team.run({ key: 'a', task: 'job' })).rejects.toMatchObject({ code: 'duplicate_key' });
      return then(team);
    });
  await expect(leave(1, () => Promise.reject(new Error('A bug.')))).rejects.toThrow('A bug.');
  const id = await leave(2, ({ conversation }) => conversation);
  const events = [];
  for await (const { type, outcome } of runtime.events(id)) if (type.startsWith('worker')) events.push([type, outcome]);
  expect(events).toEqual([
    ['worker_started', undefined],
    ['worker_finished', 'cancelled'],
  ]);
  await expect(runtime.run({ conversation: id, task: 'Hello.' })).rejects.toMatchObject({ code: 'not_an_agent' });
});
