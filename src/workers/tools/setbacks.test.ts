// What must still hold when things happen in an awkward order.
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { ALL, calls, gate, never, spawn, team } from '../../../test/cast.js';
import { call, eventually, linesOf } from '../../../test/harness.js';
import { auditLedgers } from '../../../test/ledgers.js';
import { defineTool } from '../../index.js';
import { withTeam } from '../../team/index.js';
import { fakeClock } from '../../testing/index.js';

const LEADS = { tools: { spawn_worker: true, await_event: true } };

describe('a question', () => {
  const job = [call('ask_parent', { question: 'Which port?' }), ({ results }) => `Using ${results[0].text}`];
  const answer = calls(['answer_question', { id: 'job', answer: '80' }], ALL);

  test('is put again by a worker that was cancelled while it waited, and is resumed', async () => {
    const again = calls(['cancel_worker', { id: 'job' }], ALL, spawn('job'), ALL);
    const { lead, seenBy } = await team({ lead: [calls(spawn('job'), ALL), again, answer], job });
    await lead();
    expect(seenBy('lead').at(-1)).toContain('Using 80');
  });

  test('that is declined fails closed, though a hook withholds the result', async () => {
    const hooks = { afterTool: [{ command: 'false', tools: 'ask_parent' }] };
    const { lead, seenBy } = await team({ lead: [calls(spawn('job'), ALL), calls(ALL)], job });
    await lead({ profile: { hooks } });
    expect(seenBy('lead').at(-1)).toContain('(job) blocked');
  });

  test('stays open until the lead has heard the worker that it sent to find the answer', async () => {
    const { lead, seenBy } = await team({
      lead: [calls(spawn('job'), ALL), calls(spawn('scout'), ALL), answer],
      job,
      scout: [],
    });
    await lead();
    expect(seenBy('lead').at(-1)).toContain('Using 80');
  });
});

test('the workers of a worker that stops short are settled with it', async () => {
  const started = gate();
  const { lead, base, seenBy } = await team({
    lead: [calls(spawn('mid', { profile: LEADS }), ALL)],
    mid: [
      calls(spawn('leaf', { budget: { maxCostUsd: 5 } })),
      () => started.opened.then(() => ({ fail: { status: 401 } })),
    ],
    leaf: [() => (started.open(), never())],
  });
  const { conversation } = await lead({ budget: { maxCostUsd: 10 } });
  expect(seenBy('lead')[1]).toContain('failed in a service');
  await auditLedgers(base, conversation);
});

test('a message that comes while the lead waits for a refund is in its next request', async () => {
  const done = gate();
  const { startLead, requestsOf } = await team({
    lead: [
      { ...calls(spawn('job', { budget: { maxTokens: 93_000 } })), usage: { inputTokens: 6000, outputTokens: 1 } },
    ],
    job: [() => done.opened.then(() => 'Done.')],
    Hurry: [],
  });
  const run = await startLead({ budget: { maxTokens: 100_000 } });
  await eventually(() => expect(requestsOf('job')).toHaveLength(1));
  await run.send('Hurry.');
  for await (const { type } of run.events()) if (type === 'messages_delivered') done.open();
  expect(requestsOf('lead')).toHaveLength(1);
});

test('a worker waits for its share of the budget however long the request that holds it takes', async () => {
  const clock = fakeClock();
  const done = gate();
  const { runtime, requestsOf } = await team({ slow: [() => done.opened.then(() => 'Done.')], job: [] }, { clock });
  const profile = { model: { cache: 'off' } };
  const outcomes = await withTeam(runtime, { key: 't', budget: { maxTokens: 10_000 } }, async (team) => {
    const slow = team.run({ key: 'slow', task: 'slow', profile });
    await eventually(() => expect(requestsOf('slow')).toHaveLength(1));
    const job = team.run({ key: 'job', task: 'job', profile });
    await eventually(() => expect(clock.sleeping).toHaveLength(2));
    expect(Math.max(...clock.sleeping)).toBeGreaterThan(30 * 60_000);
    done.open();
    return (await Promise.all([slow, job])).map(({ outcome }) => outcome);
  });
  expect(outcomes).toEqual(['succeeded', 'succeeded']);
});

test('a long answer that an update cut short can be read whole', async () => {
  const answer = linesOf('answer', 300).trim();
  const { lead, seenBy } = await team({
    lead: [calls(spawn('job'), ALL, ['observe_agent', { id: 'job' }])],
    job: [answer],
  });
  await lead();
  const [, updates, details] = seenBy('lead');
  expect([updates.includes(answer), details.includes(answer)]).toEqual([false, true]);
  expect(updates).toContain('observe_agent');
});

test('a worker that is resumed in a read-only turn changes nothing either', async () => {
  let sent = 0;
  const send = defineTool({ name: 'send', description: 'Sends.', input: z.object({}), run: () => `${++sent}` });
  const attempt = (maxRounds) => [calls(spawn('job', { budget: { maxRounds } }), ALL)];
  const { lead, seenBy } = await team(
    { lead: attempt(1), plan: attempt(5), job: [call('list_files'), 'So far.', call('send')] },
    { runtime: { tools: [send] } },
  );
  const { conversation } = await lead();
  await lead({ conversation, task: 'plan', readOnly: true });
  expect([sent, seenBy('job').at(-1)]).toEqual([0, expect.stringMatching(/^read_only/)]);
});

test("a lead cannot overwrite a shared worker's file unseen", async () => {
  const { lead, seenBy, read } = await team({
    lead: [calls(spawn('job', { workspace: 'shared' }), ALL, ['write_file', { path: 'notes', content: 'lead' }])],
    job: [call('write_file', { path: 'notes', content: 'job' })],
  });
  await lead();
  expect([seenBy('lead')[2], read('notes')]).toEqual([expect.stringMatching(/^unread_file/), 'job']);
});

test('defaults that name a subagent among their tools do not keep workers from starting', async () => {
  const defaults = { subagents: { reviewer: {} }, tools: { reviewer: true } };
  const { lead, seenBy } = await team(
    { lead: [call('reviewer', { task: 'job' })], job: [] },
    { runtime: { defaults } },
  );
  await lead();
  expect(seenBy('lead')).toEqual(['job is done.']);
});

test("a subagent that meets the run's cap goes on from there once it is raised", async () => {
  const costly = { ...call('list_files'), usage: { inputTokens: 50_000, outputTokens: 1 } };
  const { run, resume, seenBy, requestsOf } = await team({ lead: [call('reviewer', { task: 'job' })], job: [costly] });
  const stopped = await run({ task: 'lead', profile: { subagents: { reviewer: {} } }, budget: { maxTokens: 50_000 } });
  expect(stopped.error.code).toBe('max_tokens');
  await resume(stopped, { budget: { maxTokens: 500_000 } });
  expect([seenBy('lead'), requestsOf('job').length]).toEqual([['job is done.'], 2]);
});

test('a worker that meets the round limit of its lead is said to have met that one', async () => {
  const { lead, provider } = await team({
    lead: [calls(spawn('job'), ALL)],
    job: () => call('list_files'),
    'The round': [],
  });
  await lead({ budget: { maxRounds: 3 } });
  expect(provider.requests.at(-1).text).toContain('The limit of 3 rounds');
});

test('"always" answers the other workers that are asking the same', async () => {
  const { lead, seenBy } = await team({
    lead: [calls(spawn('job 1'), spawn('job 2'), ALL)],
    job: [call('list_files')],
  });
  let asked = 0;
  const approve = () => (++asked === 2 ? { approved: true, always: true } : never());
  await lead({ profile: { permissions: { list_files: 'ask' } } }, { approve });
  expect(seenBy('lead')[2].match(/succeeded/g)).toHaveLength(2);
});

test('a follow-up is not given to a worker that never began, which has no profile to keep', async () => {
  const absent = spawn('job', { profile: { name: 'scout' }, check: { name: 'absent' } });
  const followUp = ['spawn_worker', { task: 'job', profile: 'scout', continuity: 'resume' }];
  const { lead, seenBy } = await team({ lead: [calls(absent, ALL, followUp, ALL)], job: [] });
  await lead();
  expect(seenBy('lead')[2]).toMatch(/^no_worker/);
});

describe('a team that is run again after it has finished', () => {
  const job = (key, more = {}) => ({ key, task: 'job', ...more });

  test('shows its new approvals, and takes their answers', async () => {
    const { runtime, root } = await team({ job: [call('list_files')] });
    const request = { key: 't', workspace: { root } };
    const id = await withTeam(runtime, request, ({ conversation }) => conversation);
    const profile = { permissions: { list_files: 'ask' } };
    const waiting = withTeam(runtime, request, (team) => team.run(job('a', { profile })), { approve: 'wait' });
    await eventually(async () => expect((await runtime.conversation(id)).approvals).toHaveLength(1));
    const { approvals } = await runtime.conversation(id);
    await runtime.answer(id, approvals[0].id, true);
    expect((await waiting).outcome).toBe('succeeded');
  });

  test('gets its stored results, but no more time', async () => {
    const clock = fakeClock();
    const { runtime } = await team({ job: [] }, { clock });
    const run = (key) => withTeam(runtime, { key: 't', budget: { maxSeconds: 60 } }, (team) => team.run(job(key)));
    await run('a');
    await clock.advance(61_000);
    expect((await run('a')).outcome).toBe('succeeded');
    await expect(run('b')).rejects.toMatchObject({ code: 'max_time' });
  });
});
