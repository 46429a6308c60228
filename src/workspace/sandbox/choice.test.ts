import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sandboxFor } from './choice.js';

test('the platform picks the sandbox, unless the user does', () => {
  expect(sandboxFor({}, 'linux').name).toBe('bubblewrap');
  expect(sandboxFor({ LONGHAUL_SANDBOX: '' }, 'darwin').name).toBe('sandbox-runtime');
  expect(sandboxFor({ LONGHAUL_SANDBOX: 'sandbox-runtime' }, 'linux').name).toBe('sandbox-runtime');
  expect(() => sandboxFor({ LONGHAUL_SANDBOX: 'none' })).toThrow('must be bubblewrap or sandbox-runtime, not "none"');
});

test('the hint installs the release that is pinned', () => {
  const name = '@anthropic-ai/sandbox-runtime';
  const { optionalDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(sandboxFor({}, 'darwin').installHint).toContain(`npm install ${name}@${optionalDependencies[name]},`);
});
