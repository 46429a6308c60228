import { PassThrough } from 'node:stream';
import { setTimeout as pause } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { ALL, calls, spawn, team } from '../../test/cast.js';
import { agent, collect, eventually, whileTimePasses } from '../../test/harness.js';
import { progressLine } from '../report/index.js';
import { fakeClock } from '../testing/index.js';
import { chat, FORMATS, served } from './server.fixture.js';

const MINUTE = 60_000;
const HI = [chat.text('Hi.'), ...chat.end()];

/** Runs a turn, and lets the clock pass each pause that the turn announces, and no other time. */
async function waitingOut(clock, started, onPause = () => {}) {
  const [run, from, pauses] = [await started, clock.now(), []];
  for await (const event of run.events()) {
    if (event.type !== 'request_failed' || event.retryInMs === null) continue;
    pauses.push(event);
    await eventually(() => expect(clock.sleeping).toContain(event.retryInMs));
    onPause(clock.now() + event.retryInMs - from);
    await clock.advance(event.retryInMs);
  }
  return { ...(await run.result), pauses, waitedMs: clock.now() - from };
}

describe('an outage', () => {
  test.each([429, 500, 529])('of status %i that lasts five minutes is waited out', async (status) => {
    const clock = fakeClock();
    const over = clock.now() + 5 * MINUTE;
    const { start } = await agent({ script: () => (clock.now() < over ? { fail: { status } } : 'Back.'), clock });
    const { text, costUsd, pauses } = await waitingOut(clock, start());
    expect([text, costUsd > 0, pauses[0].waitLeftMs]).toEqual(['Back.', true, 60 * MINUTE]);
    expect(progressLine(pauses.at(-1))).toMatch(
      /Trying again in \d+ s. Waiting for the provider for up to 5\d min more/,
    );
  });

  test("that holds up a worker is reported once in the run's own events", async () => {
    const clock = fakeClock();
    const job = [...Array(3).fill({ fail: { status: 529, headers: { 'retry-after': '20' } } }), 'Done.'];
    const { startLead } = await team({ lead: [calls(spawn('job'), ALL)], job: () => job.shift() }, { clock });
    const events = await whileTimePasses(clock, collect((await startLead()).events()), (ms) => ms === 20_000);
    expect(events.filter(({ type }) => type === 'warning').map(progressLine)).toEqual([
      expect.stringMatching(/from worker \w+: HTTP 529.*up to 60 min/),
    ]);
  });

  test.each([
    [undefined, 3600],
    ['90', 90],
    ['0', 0],
  ])('with LONGHAUL_RETRY_SECS=%s ends the turn after %i s, and the turn resumes', async (setting, seconds) => {
    const clock = fakeClock();
    let reply = { fail: { status: 529 } };
    const { start, run } = await agent({ script: () => reply, clock, env: { LONGHAUL_RETRY_SECS: setting } });
    const failed = await waitingOut(clock, start());
    expect(failed).toMatchObject({
      error: { code: 'model_unavailable', message: expect.stringMatching(`529.*Waited ${seconds} s.*RETRY_SECS`) },
      waitedMs: seconds * 1000,
      costUsd: 0,
    });
    reply = 'Back.';
    expect((await run({ conversation: failed.conversation, task: undefined })).text).toBe('Back.');
  });

  test('is not hammered when the server says to retry at once', async () => {
    const clock = fakeClock();
    const script = () => ({ fail: { status: 503, headers: { 'retry-after': '0' } } });
    const { start } = await agent({ script, clock, env: { LONGHAUL_RETRY_SECS: '1' } });
    expect((await waitingOut(clock, start())).pauses.length).toBeLessThan(70);
  });

  test('gives way to the time limit and to an interrupt', async () => {
    const [clock, stop] = [fakeClock(), new AbortController()];
    const { run, start } = await agent({ script: () => ({ fail: { status: 529 } }), clock });
    const limited = await whileTimePasses(clock, run({ budget: { maxSeconds: 5 } }));
    const started = await start({}, { signal: stop.signal });
    for await (const { type } of started.events()) if (type === 'request_failed') stop.abort();
    expect([limited.error.code, (await started.result).outcome]).toEqual(['max_time', 'interrupted']);
  });

  test('of the network is waited out in a later turn too, once the address has answered', async () => {
    const clock = fakeClock();
    const { run, start, stop, restart } = await served('compatible/x', () => HI, { clock });
    await run();
    stop();
    const result = await waitingOut(clock, start(), (ms) => ms > 10 * MINUTE && restart());
    expect([result.text, result.waitedMs > 10 * MINUTE]).toEqual(['Hi.', true]);
  });

  test('in which requests may be billed gets ten attempts, spread over the hour', async () => {
    const clock = fakeClock();
    const { start, provider } = await agent({ script: () => ({ text: 'Ha', fail: 'error-event' }), clock });
    const { outcome, waitedMs } = await waitingOut(clock, start());
    expect([outcome, provider.requests.length, waitedMs]).toEqual(['failed', 10, 60 * MINUTE]);
  });
});

test.each([
  ['refuses connections', ({ stop }) => stop()],
  ['hangs up', () => {}],
])('an address that has never answered, and %s, fails in seconds', async (_, prepare) => {
  const clock = fakeClock();
  const place = await served('compatible/x', (_body, _number, response) => void response.destroy(), { clock });
  prepare(place);
  const { error, waitedMs } = await waitingOut(clock, place.start());
  expect(error.message).toContain('Check the address');
  expect(waitedMs).toBeLessThan(10_000);
});

describe('a stream of pings', () => {
  /** The first request gets what the test writes. `ping` lets 100 s pass after each ping has had time to arrive. */
  async function pinged(model, pingEvent = FORMATS[model].ping) {
    const [clock, stream, { open, text, end }] = [fakeClock(), new PassThrough(), FORMATS[model]];
    const answer = (_, number) => (number === 1 ? stream : [...open(), text('Again.'), ...end()]);
    const { start, bodies } = await served(model, answer, { clock });
    const run = await start();
    await eventually(() => expect(bodies).toHaveLength(1));
    const ping = async (times) => {
      for (let sent = 0; sent < times; sent++) {
        stream.write(pingEvent);
        await pause(15);
        await clock.advance(100_000);
      }
    };
    return { clock, stream, run, ping };
  }

  test.each([
    ['anthropic/x', undefined],
    ['openai/x', undefined],
    ['google/x', undefined],
    ['openrouter/x', undefined],
    ['compatible/x', chat.text('')],
  ])('from %s is reported, and then retried', async (model, pingEvent) => {
    const { clock, stream, run, ping } = await pinged(model, pingEvent);
    stream.write(FORMATS[model].open().join(''));
    await ping(12);
    const events = await whileTimePasses(clock, collect(run.events()), (ms) => ms <= 500);
    expect(events.flatMap(({ message }) => message ?? [])).toEqual([
      expect.stringMatching(/only keep-alive pings for 300 s.*900 s more/),
      'The provider has sent only keep-alive pings for 1200 s.',
    ]);
    expect(await run.result).toMatchObject({ text: 'Again.', costUsd: null });
  });

  test('may be a model that thinks for ten minutes, and the report repeats none of its text', async () => {
    const { stream, run, ping } = await pinged('compatible/x');
    const events = collect(run.events());
    stream.write(chat.text('One, '));
    await ping(6);
    stream.end([chat.text('two.'), ...chat.end()].join(''));
    const shown = (await events).flatMap(({ type, text }) => ({ text_delta: text, warning: '!' })[type] ?? []);
    expect(shown).toEqual(['One, ', '!', 'two.']);
    const { cursor } = (await events).find(({ type }) => type === 'warning');
    expect((await collect(run.events({ after: cursor })))[0].text).toBe('two.');
  });
});
