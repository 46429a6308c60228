import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { eventually, scratch } from '../../../test/harness.js';
import { idIn, session } from '../../tools/session.fixture.js';
import { SUPERVISOR } from './supervisor-client.js';

test('a command waits while the runtime does not read its output', async () => {
  const [cwd, env] = [scratch(), { PATH: process.env.PATH }];
  const supervisor = spawn(SUPERVISOR[0], SUPERVISOR.slice(1), { env });
  onTestFinished(() => void supervisor.kill());
  const command = 'touch started; yes | head -c 20000000; touch printed';
  supervisor.stdin.write(`${JSON.stringify({ type: 'start', id: 'a', command, cwd, env })}\n`);
  await eventually(() => expect(existsSync(join(cwd, 'started'))).toBe(true));
  await setTimeout(2000);
  expect(existsSync(join(cwd, 'printed'))).toBe(false);
  supervisor.stdout.resume();
  await eventually(() => expect(existsSync(join(cwd, 'printed'))).toBe(true));
});

test('other commands work beside endless floods, and a pattern is found amid one', async () => {
  const { sh, call } = await session({ workspace: { sandbox: true } });
  const floods = [idIn(await sh('yes', { background: true })), idIn(await sh('cat /dev/zero', { background: true }))];
  expect(await sh('seq 100000 | tail -n 2')).toBe('99999\n100000');
  expect(await sh('seq 3000000')).toMatch(/^1\n2\n[^]*\n2999999\n3000000$/);
  await sh('yes | head -c 50000000; echo ready; sleep 600', { background: true });
  expect(await call('command_output', { until: '^re.dy$' })).toMatch(/y\nready\n\[running/);
  for (const id of floods) expect(await call('stop_command', { id })).toMatch(/\[stopped\]$/);
});
