import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../../test/harness.js';
import { fakeClock } from '../../testing/index.js';
import { session } from '../session.fixture.js';

/** A background job that prints what the test feeds it and exits when told, on a fake clock. */
async function job(env = {}) {
  const clock = fakeClock();
  const { sh, call, root } = await session({ clock, env });
  await sh('mkfifo feed');
  await sh('cat feed', { background: true });
  const feed = await open(join(root, 'feed'), 'w');
  onTestFinished(() => feed.close());
  const poll = (input = {}) => call('command_output', input);
  const parked = (secs) => eventually(() => expect(clock.sleeping).toEqual([secs * 1000]));
  async function pollLasting(secs, input = {}) {
    const answer = poll(input);
    await parked(secs);
    await clock.advance(secs * 1000);
    return answer;
  }
  return { clock, poll, parked, pollLasting, print: (text) => feed.write(text), exit: () => feed.close() };
}

test('ten silent minutes cost six polls, as patience doubles to 240 s, and the exit wakes the last', async () => {
  const { clock, poll, parked, pollLasting, exit } = await job();
  for (const secs of [15, 30, 60, 120, 240]) expect(await pollLasting(secs)).toMatch(/^\[running as/);
  const last = poll();
  await parked(240);
  await clock.advance(135_000);
  await exit();
  expect(await last).toBe('[exit 0]');
});

test('fresh output is gathered for 15 s, and resets the patience', async () => {
  const { clock, poll, parked, pollLasting, print } = await job();
  for (const secs of [15, 30]) await pollLasting(secs);
  const answer = poll();
  await parked(60);
  await print('one\n');
  await parked(15);
  await clock.advance(15_000);
  expect(await answer).toMatch(/^one\n\[running/);
  for (const secs of [15, 30]) await pollLasting(secs);
  await print('two\n');
  await poll({ until: 'two' });
  expect(await pollLasting(15)).toMatch(/^\[running/);
});

test('wait_secs peeks at 0, and otherwise waits that long, up to 600', async () => {
  const { poll, pollLasting } = await job();
  expect(await poll({ wait_secs: 0 })).toMatch(/^\[running/);
  expect(await pollLasting(7, { wait_secs: 7 })).toMatch(/^\[running/);
  expect(await pollLasting(600, { wait_secs: 5000 })).toMatch(/^\[running/);
});

test('until waits for a pattern, across pieces of output, or for the exit', async () => {
  const { poll, parked, print, exit } = await job();
  const answer = poll({ until: '^port \\d+$' });
  await parked(600);
  await print('starting\npor');
  await setTimeout(50);
  await print('t 80\n');
  expect(await answer).toMatch(/^starting\nport 80\n\[running/);
  await print('ready (\n');
  expect(await poll({ until: 'ready (' })).toMatch(/^ready \(\n\[running/);
  await exit();
  expect(await poll({ until: 'never' })).toBe('[exit 0]');
});

test('LONGHAUL_POLL_WAIT_BASE_SECS rescales the patience, and 0 turns it off', async () => {
  const { pollLasting } = await job({ LONGHAUL_POLL_WAIT_BASE_SECS: '2' });
  for (const secs of [2, 4, 8, 16, 32, 32]) await pollLasting(secs);
  const { poll } = await job({ LONGHAUL_POLL_WAIT_BASE_SECS: '0' });
  expect(await poll()).toMatch(/^\[running/);
});

test.each([
  ['silent', ''],
  ['printing five lines a second', 'line\n'],
])('a 40-second job costs at most 3 polls when %s', async (_, line) => {
  const { clock, poll, print, exit } = await job();
  const work = (async () => {
    for (let tick = 0; tick < 200; tick++) {
      await print(line);
      await setTimeout(3);
      await clock.advance(200);
    }
    await exit();
  })();
  const answers = [];
  while (!answers.at(-1)?.endsWith('[exit 0]')) answers.push(await poll());
  await work;
  expect(answers.length).toBeLessThanOrEqual(3);
  expect(answers.join('').replace(/\[.*?\]/g, '')).toBe(line.repeat(200));
});
