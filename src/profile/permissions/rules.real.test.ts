import { expect, test } from 'vitest';
import { agent, call } from '../../../test/harness.js';

test("sandboxed commands cannot read a denied path, or change the project's settings", async () => {
  const command =
    'cat .env a/b/.env a/k.pem hr/pay open; for f in .mcp.json .longhaul/settings.json; do echo x > $f; done';
  const secret = Object.fromEntries(['.env', 'a/b/.env', 'a/k.pem', 'hr/pay'].map((name) => [name, 'SECRET']));
  const { run, results, read } = await agent({
    files: { ...secret, open: 'OPEN', '.mcp.json': '{}', '.longhaul/settings.json': '{}' },
    workspace: { sandbox: true },
    script: [call('execute_command', { command }), 'Done.'],
  });
  await run({ profile: { permissions: { read_file: { '.env': 'deny', '*.pem': 'deny', 'hr/**': 'deny' } } } });
  expect(results()[0].text).toContain('OPEN');
  expect(results()[0].text).not.toContain('SECRET');
  expect([read('.mcp.json'), read('.longhaul/settings.json')]).toEqual(['{}', '{}']);
});

test('a command in a read-only turn is not told to leave the sandbox, which would be refused', async () => {
  const script = [call('execute_command', { command: 'touch a' }), 'A plan.'];
  const { run, results } = await agent({ workspace: { sandbox: true }, script });
  await run({ readOnly: true });
  expect(results()[0].text).toMatch(/\[Sandbox: the working directory is read-only\.\]$/);
});
