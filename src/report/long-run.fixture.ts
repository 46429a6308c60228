// This scripted coding job of any length mixes reads, searches, edits and test runs as real jobs do.
import { z } from 'zod';
import { defineTool } from '../index.js';

const MODULES = 'lexer parser resolver checker emitter printer scanner binder loader watcher cache paths'.split(' ');

export const FILES = Object.fromEntries(
  MODULES.map((name, index) => [
    `src/${name}.ts`,
    Array.from(
      { length: 40 + ((index * 97) % 260) },
      (_, line) => `export const ${name}${line} = step(${line}, options);\n`,
    ).join(''),
  ]),
);

export const runTests = defineTool({
  name: 'run_tests',
  description: 'Runs the tests of one module.',
  effect: 'read',
  input: z.object({ module: z.string(), cases: z.number() }),
  run: ({ module, cases }) =>
    Array.from({ length: cases }, (_, index) => `ok ${index + 1} ${module} keeps its contract\n`).join(''),
});

export function longJob(rounds) {
  let seed = 7;
  const pick = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const steps = Array.from({ length: rounds - 1 }, (_, index) => {
    const name = MODULES[pick(MODULES.length)];
    const path = `src/${name}.ts`;
    const [text, tool, input] = [
      [`Reading the ${name} to see how it takes its options.`, 'read_file', { path }],
      ['', 'read_file', { path, offset: 1 + pick(20), limit: 20 }],
      [`Looking for other users of the ${name}.`, 'grep', { pattern: `${name}${1 + pick(3)}`, path: 'src' }],
      [`Testing the ${name}.`, 'run_tests', { module: name, cases: pick(20) ? 10 + pick(80) : 900 }],
      ['', 'write_file', { path: `notes/${index}.md`, content: `The ${name} is done.\n`.repeat(5 + pick(30)) }],
    ][pick(5)];
    return { text, calls: [{ name: tool, input }] };
  });
  return [...steps, 'Every module takes its options as one object now.'];
}
