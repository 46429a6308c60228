// SIGKILL at every named crash point, then --continue. Run unconfined by the quick tests, and in the sandbox by the real ones.
import { randomInt } from 'node:crypto';
import { expect, test } from 'vitest';
import { CRASH_POINTS } from '../src/core/crash-points.js';
import { commandLine, processesLike } from './command.js';
import { asksForSummary, call, eventually } from './harness.js';

const command = (line, more) => ({ name: 'execute_command', input: { command: line, ...more } });
const reads = (...paths) => paths.map((path) => ({ name: 'read_file', input: { path, offset: 2 } }));
const uniqueSleep = () => `sleep 600.${randomInt(1e9)}`;

/** A model that takes each step once, going by what it has been told and never by how many requests it has had. */
function worker(sleep) {
  const steps = [
    { text: 'Step one.', calls: [command(sleep, { background: true }), command('echo one >> log')] },
    { text: 'Step two.', calls: [{ name: 'read_file', input: { path: 'big' } }, command('echo two >> log')] },
    { text: 'Step three.', calls: reads('big', 'big2') },
    { text: 'More of step 3.', calls: reads('big3', 'big4') },
    { text: 'Step four.', calls: [command('echo four >> log')] },
  ];
  return ({ text, messages }) => {
    const taken = steps.filter((step) => text.includes(step.text));
    if (asksForSummary({ messages })) return taken.map((step) => step.text).join(' ');
    return steps[taken.length] ?? 'All done.';
  };
}

export function crashTests(flags) {
  const lines = (name) => `${name} has a line of text\n`.repeat(280);
  const files = {
    ...Object.fromEntries(['big', 'big2', 'big3', 'big4'].map((name) => [name, lines(name)])),
    'p.yaml': 'context: {windowTokens: 18000}',
  };
  const second = [
    'request-recorded',
    'reply-streaming',
    'reply-received',
    'reply-recorded',
    'call-recorded',
    'call-ran',
    'result-recorded',
  ];

  test.each([...CRASH_POINTS.map((point) => (second.includes(point) ? `${point}:2` : point)), 'call-ran:3'])(
    'a kill at %s loses nothing and repeats nothing',
    async (point) => {
      const sleep = uniqueSleep();
      const { longhaul, read, provider } = await commandLine({ script: worker(sleep), files, flags });
      const killed = await longhaul(['--profile', 'p.yaml', '--check', 'grep -q four log', 'Take all the steps.'], {
        env: { LONGHAUL_CRASH_AT: point },
      });
      expect(killed.signal).toBe('SIGKILL');
      await eventually(() => expect(processesLike(sleep)).toEqual([]));

      const { code, stdout, report } = await longhaul(['--continue']);
      expect([code, stdout, report.checked, provider.refusals]).toEqual([0, 'All done.\n', true, []]);
      expect(report.prefix_breaks.filter(({ planned }) => !planned)).toEqual([]);
      expect(provider.requests.at(-1).text).toContain('Take all the steps.');

      // A command is missing from the log only if the model was told that it was interrupted.
      const logged = read('log').trim().split('\n');
      const told = provider.requests.some(({ text }) => text.includes('interrupted: '));
      expect(logged).toEqual(['one', 'two', 'four'].filter((step) => !told || logged.includes(step)));
      expect(logged.length).toBeGreaterThanOrEqual(2);
      expect(processesLike(sleep)).toEqual([]);
    },
  );

  test('of three calls killed after the first, the first is real and the others are marked interrupted', async () => {
    const sleep = uniqueSleep();
    const script = [
      { calls: [command('echo real'), command(`echo effect >> log; ${sleep}`), command('echo third >> log')] },
      'I see.',
    ];
    const { begin, longhaul, read, results } = await commandLine({ script, flags });
    const first = begin(['go']);
    await eventually(() => expect(read('log')).toBe('effect\n'));
    first.child.kill('SIGKILL');
    await first.ended;
    await eventually(() => expect(processesLike(sleep)).toEqual([]));

    expect((await longhaul(['--continue'])).code).toBe(0);
    expect(results().map(({ text }) => text)).toEqual([
      'real',
      expect.stringContaining('outcome is unknown'),
      expect.stringContaining('did nothing'),
    ]);
    expect(read('log')).toBe('effect\n');
  });

  test('a request lost in a kill makes the cost unknown, and a new task may follow', async () => {
    const { longhaul, provider } = await commandLine({
      script: [call('list_files'), 'One.', call('list_files'), 'Two.'],
      flags,
    });
    await longhaul(['first'], { env: { LONGHAUL_CRASH_AT: 'reply-received' } });
    expect((await longhaul(['--continue'])).report).toMatchObject({ outcome: 'succeeded', cost_usd: null });
    await longhaul(['--continue', 'second'], { env: { LONGHAUL_CRASH_AT: 'reply-recorded' } });
    expect([(await longhaul(['--continue', 'third'])).stdout, provider.refusals]).toEqual(['Two.\n', []]);
  });
}
