// A folder of src/ imports only from folders before it in this list, and only through their index.ts.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import ts from 'typescript';

const LAYERS = [
  'core',
  'journal',
  'model',
  'context',
  'workspace',
  'tools',
  'dispatch',
  'agent',
  'report',
  'team',
  'knowledge',
  'analysis',
  'improve',
  'cluster',
  'testing',
  'cli',
];
const WITHOUT_IO = 'context';

function problemWith(file, specifier) {
  const from = file.includes('/') ? file.split('/')[0] : undefined;
  if (!specifier.startsWith('.')) return from === WITHOUT_IO && specifier.startsWith('node:') && `${from} does no I/O`;
  const [to, ...rest] = posix.join(posix.dirname(file), specifier).split('/');
  if (to === from) return undefined;
  if (!LAYERS.includes(to) || (from && LAYERS.indexOf(to) > LAYERS.indexOf(from))) return `${to} is not below ${from}`;
  // A public entry point exports little, so the command reaches the rest through the index of a subfolder.
  const allowed = ['knowledge', 'analysis', 'improve'].includes(to) ? /^([\w-]+\/)?index\.js$/ : /^index\.js$/;
  return !allowed.test(rest.join('/')) && `import ${to} through its index`;
}

const source = process.argv[2] ?? 'src';
const files = readdirSync(source, { recursive: true, encoding: 'utf8' }).filter((file) =>
  /(?<!\.test|\.fixture)\.(ts|mjs)$/.test(file),
);
const problems = files.flatMap((file) => {
  if (file.includes('/') && !LAYERS.includes(file.split('/')[0]))
    return `${file}: its folder is not in the list of layers`;
  const { importedFiles } = ts.preProcessFile(readFileSync(posix.join(source, file), 'utf8'), true, true);
  return importedFiles.flatMap(({ fileName }) => {
    const problem = problemWith(file, fileName);
    return problem ? `${file} imports ${fileName}: ${problem}` : [];
  });
});

console.log(problems.join('\n') || `${files.length} files keep to the layers.`);
process.exitCode = problems.length ? 1 : 0;
