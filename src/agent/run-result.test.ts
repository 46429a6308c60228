import { expect, onTestFinished, test, vi } from 'vitest';
import { ALL, calls, spawn, team } from '../../test/cast.js';
import { agent, eventually } from '../../test/harness.js';
import { Database } from '../journal/sqlite/database.js';

function fillDisk() {
  const full = vi.spyOn(Database.prototype, 'run').mockImplementation(() => {
    throw new Error('database or disk is full');
  });
  onTestFinished(() => full.mockRestore());
  return full;
}

test('the cost is unknown when the disk fills while a request is out, and stays so after a resume', async () => {
  let full;
  const { run, runtime } = await agent({
    script: () => {
      full ??= fillDisk();
      return 'Done.';
    },
  });
  const stopped = await run();
  full.mockRestore();
  expect(stopped).toMatchObject({ error: { code: 'journal_full' }, costUsd: null, knownCostUsd: 0 });
  await eventually(async () => expect((await runtime.conversation(stopped.conversation)).costUsd).toBeNull());
  expect((await run({ conversation: stopped.conversation, task: undefined })).costUsd).toBeNull();
});

test("the cost is unknown when the disk fills while a worker's request is out", async () => {
  let full;
  const job = () => {
    full ??= fillDisk();
    return 'Done.';
  };
  const { lead } = await team({ lead: [calls(spawn('job'), ALL)], job });
  const { costUsd, knownCostUsd } = await lead();
  expect([full !== undefined, costUsd, knownCostUsd > 0]).toEqual([true, null, true]);
  full.mockRestore();
});
