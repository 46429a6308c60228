import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { launch } from '../command.js';

test('the published types are those of the snapshot (npm run snapshots)', async () => {
  const { code, stdout, stderr } = await launch([process.execPath, 'scripts/public-api.mjs']).ended;
  expect(code, stderr).toBe(0);
  await expect(stdout).toMatchFileSnapshot('api.txt');
});

test('the manual lists each entry point with exactly its values', () => {
  const manual = readFileSync('docs/embedding/library.md', 'utf8').split('\n');
  for (const [path, target] of Object.entries(JSON.parse(readFileSync('package.json', 'utf8')).exports)) {
    if (!target.types) continue;
    const row = manual.find((line) => line.startsWith(`| \`longhaul${path.slice(1)}\` |`)) ?? '';
    const listed = [...row.matchAll(/`(\w+)`/g)].map(([, name]) => name).filter((name) => name !== 'longhaul');
    expect(listed.sort(), path).toEqual(Object.keys(createRequire(import.meta.url)(`../../${target.default}`)).sort());
  }
});
