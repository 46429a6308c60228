import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { processesLike } from '../../../test/command.js';
import { agent, call, eventually } from '../../../test/harness.js';

const WRITE = call('write_file', { path: 'a.txt', content: 'text' });

test('hooks get JSON on stdin, in the working directory and without keys, for the tools that they name', async () => {
  const key = 'sk-0123456789abcdef';
  const { run, root, read } = await agent({
    script: [call('list_files'), WRITE, `Done with ${key}.`],
    env: { MY_API_KEY: key },
  });
  const hook = { command: 'cat >> seen; env > env', tools: 'edit_file|write_*' };
  const hooks = { beforeTool: [hook], afterTool: [hook], turnEnd: [{ command: hook.command }] };
  const { conversation, outcome } = await run({ profile: { hooks } });
  const about = { conversation, cwd: root, call: expect.any(String), tool: 'write_file', input: WRITE.calls[0].input };
  expect(outcome).toBe('succeeded');
  expect(
    read('seen')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([
    { event: 'beforeTool', ...about },
    { event: 'afterTool', ...about, result: { text: 'Wrote 1 line.', isError: false } },
    { event: 'turnEnd', conversation, cwd: root, answer: 'Done with [redacted key].' },
  ]);
  expect(read('env')).toContain(`LONGHAUL_PROJECT_DIR=${root}\n`);
  expect(read('env')).not.toContain(key);
});

test.each([
  [{ command: 'echo Not on Fridays. >&2; exit 2' }, /^denied: The call did not run.*exited with 2:\nNot on Fridays\.$/],
  [{ command: './no-such-hook' }, /^denied: .*exited with 127/],
  [{ command: 'kill -9 $$' }, /^denied: .*killed by SIGKILL/],
  [{ command: 'a\0b' }, /^denied: .*could not start/],
  [{ command: 'sleep 600', timeoutMs: 100 }, /^denied: .*timed out after 0\.1 s/],
  [{ command: 'seq 1000000; false' }, /^denied: [\s\S]{1000,9000}\n1000000$/],
])('the hook %j keeps a call from running', async (hook, said) => {
  const { run, root, results } = await agent({ script: [WRITE, 'Done.'] });
  await run({ profile: { hooks: { beforeTool: [hook] }, permissions: { '*': 'allow' } } });
  expect(results()[0].text).toMatch(said);
  expect(existsSync(join(root, 'a.txt'))).toBe(false);
});

test('an objection after a call keeps its result back, and a later read gets the whole text', async () => {
  const read = call('read_file', { path: 'a.txt' });
  const { run, results } = await agent({ script: [read, read, 'Done.'], files: { 'a.txt': 'private' } });
  await run({
    profile: { hooks: { afterTool: [{ command: 'test -e once || { touch once; echo Not yet; false; }' }] } },
  });
  expect(results().map(({ text }) => text)).toEqual([expect.stringMatching(/withheld.*:\nNot yet$/), 'private']);
});

test("an objection at the turn's end sends the model back, but not for ever", async () => {
  const profile = { hooks: { turnEnd: [{ command: 'test -e a.txt || { echo Write a.txt.; false; }' }] } };
  const willing = await agent({ script: ['Done.', WRITE, 'Done now.'] });
  expect(await willing.run({ profile })).toMatchObject({ outcome: 'succeeded', text: 'Done now.', checked: false });
  expect(willing.provider.requests[1].messages.at(-1).text).toContain('Write a.txt.');
  const stubborn = await agent({ script: () => 'Done.' });
  expect(await stubborn.run({ profile })).toMatchObject({ outcome: 'failed', error: { code: 'not_accepted' } });
});

test('an interrupt ends a hook with its children, and the call does not run', async () => {
  const marker = `sleep 600.${process.pid}`;
  const { run, root } = await agent({ script: [WRITE] });
  const controller = new AbortController();
  const running = run(
    { profile: { hooks: { beforeTool: [{ command: `${marker} & touch began; wait` }] } } },
    controller,
  );
  await eventually(() => expect(existsSync(join(root, 'began'))).toBe(true));
  controller.abort();
  expect((await running).outcome).toBe('interrupted');
  await eventually(() => expect(processesLike(marker)).toEqual([]));
  expect(existsSync(join(root, 'a.txt'))).toBe(false);
});

test('a hook is not waited for once it has exited, whatever holds its pipes', async () => {
  const { run, read } = await agent({ script: ['Done.'] });
  const { outcome } = await run({ profile: { hooks: { turnEnd: [{ command: 'sleep 600 & echo $! > pid' }] } } });
  process.kill(Number(read('pid')));
  expect(outcome).toBe('succeeded');
});
