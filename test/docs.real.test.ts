import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { commandLine, launch } from './command.js';
import { samplesOf } from './docs.js';
import { put, world } from './harness.js';

const PAGES = [
  'README.md',
  ...['teams/workers', 'teams/compositions', 'operating/telemetry', 'embedding/library'].map(
    (name) => `docs/${name}.md`,
  ),
];

/** A sample with no imports goes on from the first of the compositions. */
const inTeam = (sample) => `import { createRuntime } from 'longhaul';
import { runGraph, withTeam } from 'longhaul/team';
const runtime = createRuntime();
await withTeam(runtime, { key: 'sample', workspace: { root: '.' } }, async (team) => {
${sample}
});
await runtime.close();`;

test("the manual's samples compile against the built types, and run", async () => {
  const samples = PAGES.flatMap((page) => samplesOf(page, 'ts')).map((text) =>
    text.startsWith('import') ? text : inTeam(text),
  );
  const names = samples.map((_, index) => `sample${index}`);
  const script = ({ messages }) => {
    const asked = JSON.stringify(messages);
    if (asked.includes('canShip')) return '{"canShip": true}';
    if (asked.includes('checkout is slow')) return '{"tasks": []}';
    return 'Done.';
  };
  const { base, root, env, provider } = await world({
    script,
    files: { 'package.json': '{"scripts": {"test": "true"}}' },
  });
  put(base, {
    'package.json': '{"type": "module"}',
    ...Object.fromEntries(samples.map((text, index) => [`${names[index]}.ts`, text])),
  });
  mkdirSync(join(base, 'node_modules'));
  symlinkSync(resolve('.'), join(base, 'node_modules/longhaul'));
  for (const name of ['zod', '@types', '@opentelemetry'])
    symlinkSync(resolve('node_modules', name), join(base, 'node_modules', name));

  const options = '--strict --skipLibCheck --module nodenext --target es2022 --types node'.split(' ');
  const tsc = [process.execPath, resolve('node_modules/typescript/bin/tsc'), ...options];
  expect(await launch([...tsc, ...names.map((name) => `${name}.ts`)], { cwd: base }).ended).toMatchObject({
    code: 0,
    stdout: '',
  });

  execFileSync('git', ['init', '-q', root]);
  for (const [index, name] of names.entries()) {
    const { code, stdout, stderr } = await launch([process.execPath, join(base, `${name}.js`)], { cwd: root, env })
      .ended;
    expect([code, stderr], samples[index]).toEqual([0, '']);
    expect(stdout, samples[index]).not.toMatch(/failed|unchecked|refused/);
  }
  expect(provider.refusals).toEqual([]);
});

test('the command sends its batched spans before it exits', async () => {
  const sdk = pathToFileURL(createRequire(import.meta.url).resolve('@opentelemetry/sdk-trace-node'));
  const settings = `import { BatchSpanProcessor, ConsoleSpanExporter, NodeTracerProvider } from '${sdk.href}';
    new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new ConsoleSpanExporter())] }).register();
    export default {};`;
  const { longhaul } = await commandLine({ script: ['Hello.'], files: { 'settings.mjs': settings } });
  expect((await longhaul(['--settings', 'settings.mjs', 'go'])).stdout).toContain("name: 'invoke_agent'");
});
