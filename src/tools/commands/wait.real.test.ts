import { expect, test } from 'vitest';
import { session } from '../session.fixture.js';

async function pollsFor(command) {
  const { sh, call } = await session({ workspace: { sandbox: true } });
  await sh(command, { background: true });
  const answers = [await call('command_output')];
  while (answers.at(-1).includes('[running as')) answers.push(await call('command_output'));
  expect(answers.at(-1)).toMatch(/\[exit 0\]$/);
  return answers.length;
}

test('on the real clock, a 40-second job costs at most 3 polls, silent or printing five lines a second', async () => {
  const polls = await Promise.all(['sleep 40', 'while sleep 0.2; do echo line; done & sleep 40'].map(pollsFor));
  expect(Math.max(...polls)).toBeLessThanOrEqual(3);
});
