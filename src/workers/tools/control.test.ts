import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { ALL, calls, gate, never, spawn, team } from '../../../test/cast.js';
import { processesLike } from '../../../test/command.js';
import { call, collect, eventually, whileTimePasses } from '../../../test/harness.js';
import { defineTool } from '../../index.js';
import { fakeClock } from '../../testing/index.js';

const LEADS = { tools: { spawn_worker: true, await_event: true, answer_question: true, ask_parent: true } };
const questionIn = ({ results }) => /question (\S+):/.exec(results.at(-1).text)[1];
const toolOf = (name, run) => defineTool({ name, description: name, input: z.object({}), run });

describe('waiting', () => {
  const twentyMinutes = async (lead) => {
    const clock = fakeClock();
    const slow = toolOf('slow', () => clock.sleep(20 * 60_000));
    const place = await team({ lead, job: [call('slow')] }, { clock, runtime: { tools: [slow] } });
    const run = await place.startLead();
    await eventually(() => expect(clock.sleeping).toContain(20 * 60_000));
    // Time moves only while the tool and both agents' renewals sleep, and no request is being timed.
    const idle = () => clock.sleeping.length === 3 && !clock.sleeping.includes(300_000);
    return { ...place, result: await whileTimePasses(clock, run.result, idle) };
  };

  test('twenty minutes for a worker costs its lead two rounds, and the cache stays warm', async () => {
    const { result, requestsOf } = await twentyMinutes([calls(spawn('job'), ['await_event'])]);
    const [before, after] = requestsOf('lead');
    expect([result.outcome, result.rounds, after.usage.cacheReadTokens]).toEqual([
      'succeeded',
      2,
      before.usage.inputTokens,
    ]);
  });

  test('is what a lead does when it answers while workers are live', async () => {
    const done = gate();
    const { lead, requestsOf } = await team({
      lead: [calls(spawn('job')), () => (done.open(), 'I will wait.'), 'Now it is in.'],
      job: [() => done.opened.then(() => 'Late.')],
    });
    expect(await lead()).toMatchObject({ outcome: 'succeeded', text: 'Now it is in.' });
    expect(requestsOf('lead')[2].messages.at(-1).text).toContain('Late.');
  });

  test('that ends is no failure, and a quiet worker is reported but left alone', async () => {
    const clock = fakeClock();
    const watching = calls(['await_event', { timeout_secs: 900 }], ['observe_agent', { id: 'job' }]);
    const { startLead, requestsOf } = await team(
      { lead: [calls(spawn('job')), watching, call('stop', { reason: 'Seen enough.' })], job: [call('hang')] },
      {
        clock,
        runtime: {
          tools: [toolOf('hang', (_, { signal }) => clock.sleep(1e9, signal))],
          defaults: { model: { cache: 'off' } },
        },
      },
    );
    const run = await startLead();
    await eventually(() => expect(clock.sleeping).toEqual(expect.arrayContaining([900_000, 1e9])));
    await clock.advance(900_000);
    await run.result;
    expect(requestsOf('lead')[2].results).toMatchObject([
      { isError: false, text: 'Still live: 1.' },
      { text: expect.stringMatching(/running, stalled for 900 s; 1 round[\s\S]*Called hang/) },
    ]);
  });

  test('ends when a worker fails in a service', async () => {
    const { lead, seenBy } = await team({
      lead: [calls(spawn('job'), ['await_event'])],
      job: [{ fail: { status: 401 } }],
    });
    await lead();
    expect(seenBy('lead')[1]).toMatch(/failed in a service.*\nmodel_refused_request/);
  });

  test('ends on a finding, and on a message from the user', async () => {
    const { startLead, requestsOf, seenBy } = await team({
      lead: [calls(spawn('job'), ['await_event']), call('await_event'), call('stop', { reason: 'As told.' })],
      job: [call('report_finding', { text: 'The cache is the cause.' }), never],
    });
    const run = await startLead();
    for await (const event of run.events())
      if (event.type === 'tool_started' && requestsOf('lead').length === 2) await run.send('Give up.');
    expect(seenBy('lead')[1]).toMatch(/reports:\nThe cache is the cause/);
    expect(requestsOf('lead')[2].messages.at(-1).text).toBe('Give up.');
  });
});

test('a steer is recorded with its sender, its reason and the round that consumed it', async () => {
  const [asked, steered] = [gate(), gate()];
  const steer = ['steer_agent', { id: 'job', message: 'Look at the tests.', reason: 'off course' }];
  const observe = ['observe_agent', { id: 'job' }];
  const { lead, seenBy, requestsOf } = await team({
    lead: [
      calls(spawn('job')),
      () => asked.opened.then(() => calls(steer, observe)),
      () => (steered.open(), calls(ALL, observe, steer, ['read_journal', { id: 'job' }])),
    ],
    job: [() => (asked.open(), steered.opened.then(() => call('list_files')))],
  });
  const { conversation } = await lead();
  const [, , before, , after, late, journal] = seenBy('lead');
  expect(before).toContain(`Steer from ${conversation} (off course), not delivered yet`);
  expect(after).toContain('consumed in round 2');
  expect([late, requestsOf('job')[1].messages.at(-1).text]).toEqual([
    expect.stringMatching(/^not_live/),
    'Your lead says: Look at the tests.',
  ]);
  expect(journal).toMatch(/Task: job\n.*Called list_files[\s\S]*Was told: [\s\S]*Ended: succeeded/);
});

test('a lead reads no journal but those beneath it', async () => {
  const place = await team({ other: [], lead: [() => call('read_journal', { id: other.conversation })] });
  const other = await place.run({ task: 'other' });
  await place.lead();
  expect(place.seenBy('lead')).toEqual([expect.stringMatching(/^no_worker/)]);
});

test('cancelling reaches every descendant and its commands', async () => {
  const sleep = `sleep 600.${process.pid}7`;
  const started = () => eventually(() => expect(processesLike(sleep)).not.toEqual([]));
  const { lead, seenBy, runtime } = await team({
    lead: [
      calls(spawn('mid', { profile: LEADS, workspace: 'shared' })),
      () => started().then(() => calls(['cancel_worker', { id: 'mid' }], ALL)),
    ],
    mid: [calls(spawn('leaf', { workspace: 'shared' }), ALL)],
    leaf: [call('execute_command', { command: sleep })],
  });
  expect((await lead()).outcome).toBe('succeeded');
  expect([seenBy('lead')[1], processesLike(sleep)]).toEqual([expect.stringContaining('cancelled'), []]);
  const events = await collect(runtime.events(JSON.parse(seenBy('lead')[0]).id));
  expect(events.slice(-2)).toMatchObject([
    { type: 'worker_finished', key: 'leaf', outcome: 'cancelled' },
    { type: 'turn_finished', outcome: 'cancelled' },
  ]);
});

test("a new task cancels the interrupted turn's workers, and says so", async () => {
  const { startLead, run, requestsOf } = await team({
    lead: [calls(spawn('job'), ALL)],
    job: [never],
    Worker: [],
    'No worker': [],
  });
  const controller = new AbortController();
  const first = await startLead({}, { signal: controller.signal });
  await eventually(() => expect(requestsOf('job')).toHaveLength(1));
  controller.abort();
  await first.result;
  expect(await run({ conversation: first.conversation, task: 'Something else.' })).toMatchObject({
    outcome: 'succeeded',
    rounds: 1,
  });
  expect(requestsOf('No worker is live.')[0].messages.at(-1).text).toMatch(
    /\(job\) cancelled[\s\S]*Spawn the same key/,
  );
});

describe('a question', () => {
  const asks = [call('ask_parent', { question: 'Which port?' }), ({ results }) => `Using ${results[0].text}`];
  const relays = (spawned) => [
    calls(spawned, ALL),
    call('ask_parent', { question: 'Which port?' }),
    ({ messages, results }) =>
      calls(['answer_question', { id: questionIn(messages.at(-3)), answer: results[0].text }], ALL),
    ({ results }) => results[1].text,
  ];

  test('goes up two levels to the user, stays visible across a restart, and its answer comes down', async () => {
    const { lead, resume, open, requestsOf } = await team({
      lead: relays(spawn('mid', { profile: LEADS })),
      mid: relays(spawn('leaf')),
      leaf: asks,
    });
    const stopped = await lead({ budget: { maxConcurrency: 1 } });
    expect(stopped).toMatchObject({ outcome: 'blocked', error: { message: expect.stringContaining('Which port?') } });
    expect((await resume(stopped)).outcome).toBe('blocked');

    const restarted = open();
    const [pending] = (await restarted.conversation(stopped.conversation)).approvals;
    expect(pending).toMatchObject({ kind: 'question', question: 'Which port?' });
    await expect(restarted.answer(stopped.conversation, pending.id, true)).rejects.toMatchObject({
      code: 'invalid_answer',
    });
    await restarted.answer(stopped.conversation, pending.id, { approved: true, answer: '8080' });
    expect(await resume(stopped)).toMatchObject({ outcome: 'succeeded', text: expect.stringContaining('Using 8080') });
    expect(requestsOf('leaf')).toHaveLength(2);
  });

  test.each([
    ['declines', (request) => calls(['answer_question', { id: questionIn(request) }], ALL)],
    ['waits without answering', calls(ALL)],
  ])('fails closed when the lead %s', async (_, step) => {
    const { lead, seenBy, requestsOf } = await team({ lead: [calls(spawn('job'), ALL), step], job: asks });
    await lead();
    expect([seenBy('lead').at(-1), requestsOf('job').length]).toEqual([
      expect.stringMatching(/\(job\) blocked.*\nunanswered/),
      1,
    ]);
  });

  test('goes straight to the user past a lead that cannot answer', async () => {
    const { lead, seenBy } = await team({ lead: [calls(spawn('job'), ALL)], job: asks });
    await lead(
      { profile: { tools: { answer_question: false } } },
      { approve: () => ({ approved: true, answer: '443' }) },
    );
    expect(seenBy('lead')[1]).toContain('Using 443');
  });
});

describe('a submitted result', () => {
  const submit = (result, more = {}) => call('submit_result', { result, ...more });

  test('is accepted only by the check, and no later call in the reply runs', async () => {
    const checks = { answer: ({ text }) => ({ passed: text === '42', feedback: 'Think again.' }) };
    const both = calls(['submit_result', { result: '42' }], ['write_file', { path: 'late', content: '' }]);
    const { lead, requestsOf, read } = await team({ lead: [submit('41'), both] }, { runtime: { checks } });
    expect(await lead({ check: { name: 'answer' } })).toMatchObject({
      outcome: 'succeeded',
      checked: true,
      text: '42',
      rounds: 2,
    });
    expect(requestsOf('lead')[1].messages.at(-1).text).toContain('Think again.');
    expect(() => read('late')).toThrow('ENOENT');
  });

  test('can be tried dry, and gets all its problems at once', async () => {
    const good = { name: 'x', count: 1 };
    const { lead, seenBy } = await team({
      lead: [submit({ name: 1 }), submit(JSON.stringify(good), { dry_run: true }), submit(good)],
    });
    expect(await lead({ output: z.object({ name: z.string(), count: z.int() }) })).toMatchObject({
      output: good,
      checked: false,
    });
    expect(seenBy('lead')).toEqual([
      expect.stringMatching(/- name: [\s\S]*- count: /),
      'It fits. Nothing was handed in.',
    ]);
  });

  test.each([
    ['fails', 'false', 'work', 'not_accepted'],
    ['cannot run', 'no-such-program', 'check', 'check_crashed'],
    ['throws', { name: 'broken' }, 'check', 'check_crashed'],
  ])('whose check %s ends accordingly', async (_, check, failedIn, code) => {
    const checks = { broken: () => Promise.reject(new Error('No database.')) };
    const { lead } = await team({ lead: () => submit('Done.') }, { runtime: { checks } });
    expect(await lead({ check })).toMatchObject({ outcome: 'failed', checked: false, failedIn, error: { code } });
  });
});
