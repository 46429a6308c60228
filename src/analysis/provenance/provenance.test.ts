// With no tracer and no sandbox, as on a machine that has neither.
import { appendFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { put, scratch } from '../../../test/harness.js';
import { findEnvironment, installCommands, packagesTool } from '../environment/index.js';
import { analysis, NO_INTERPRETERS, pathsOf, run, write } from './analysis.fixture.js';
import { compareContents } from './compare.js';
import { checkOutputs, clearStep, rerun, sealAnalysis, verify, whyStale } from './index.js';
import { scriptRunBy, splitCommands } from './invocation.js';
import { parseTrace } from './strace.js';

const untraced = () => analysis({ environment: NO_INTERPRETERS, sandbox: false, env: { LONGHAUL_TRACE: 'off' } });
const COPY = [write('scripts/copy.sh', 'cat ../../data/inputs/a.csv > output/a.csv'), run('sh scripts/copy.sh')];

describe('the output contract', () => {
  it('sends back narration and one-liners, and takes a memo only from a verdict step', async () => {
    const { work, dir } = await untraced();
    const { feedback } = await work('s', [run('echo 1 > output/x.csv'), write('output/memo.md', 'Sound.')]);
    expect(feedback).toMatch(/No saved script has produced a result.*\n.*x.csv was written by `echo 1/);
    rmSync(join(dir, 'steps/s/output/x.csv'));
    expect((await checkOutputs(dir, 's')).passed).toBe(false);
    expect((await checkOutputs(dir, 's', { memo: true, outputs: ['memo.md'] })).passed).toBe(true);
  });

  it('falls back on declared inputs, and notices a missing output and a changed script', async () => {
    const { work, dir } = await untraced();
    const { record } = await work('s', COPY, { outputs: ['a.csv', './output/a.csv', 'output/*.csv'] });
    expect(record.inputs).toBe('declared');
    expect(pathsOf(record.reads)).toEqual(['data/inputs/', 'data/inputs/a.csv', 'data/inputs/b.csv']);
    expect(await whyStale(dir, 's')).toEqual([]);
    appendFileSync(join(dir, 'steps/s/scripts/copy.sh'), '\n# new');
    const { feedback } = await checkOutputs(dir, 's', { outputs: ['figures/pca.png'] });
    expect(feedback).toMatch(/asks for figures\/pca.png.*\n.*copy.sh was changed/);
    expect(await whyStale(dir, 's')).toEqual(['steps/s/scripts/copy.sh has changed']);
    await clearStep(dir, 's');
    expect(await whyStale(dir, 's')).toEqual(['it has no record']);
  });

  it.each([
    ['cd scripts && OMP_NUM_THREADS=1 timeout 5m python3.12 -u "fit.py" > log', true],
    ['python -m scripts.fit', true],
    ['./scripts/fit.py', true],
    ['python -c "print(1)" scripts/fit.py', false],
    ['cat scripts/fit.py', false],
    ["cat > notes <<'E'\npython scripts/fit.py\nE", false],
  ])('tells whether %j runs the script', (line, runs) => {
    expect(splitCommands(line).some(([program, ...args]) => scriptRunBy(program, args, ['/s/scripts/fit.py']))).toBe(
      runs,
    );
  });
});

it('verify names every changed, missing and added file, even one that was changed before the sealing', async () => {
  const { work, dir } = await untraced();
  await work('s', COPY);
  expect(await verify(dir)).toMatchObject({ sealed: false, differences: [{ path: 'provenance/manifest.json' }] });
  put(dir, { 'report.html': 'x' });
  await sealAnalysis(dir);
  put(dir, { 'plan.yaml': '', 'superseded/s/x': '' });
  expect((await verify(dir)).differences).toEqual([]);

  put(dir, { 'steps/s/output/a.csv': 'x\n1\n3\n' });
  await sealAnalysis(dir);
  put(dir, { 'report.html': 'y', 'steps/s/figures/new.png': '', 'provenance/inputs.json': '{' });
  rmSync(join(dir, 'data/inputs/b.csv'));
  expect((await verify(dir)).differences.map(({ kind, path }) => `${kind} ${path}`)).toEqual([
    'missing data/inputs/b.csv',
    'changed provenance/inputs.json',
    'changed report.html',
    'added steps/s/figures/new.png',
    'changed steps/s/output/a.csv',
  ]);

  const record = JSON.parse(readFileSync(join(dir, 'provenance/steps/s.json'), 'utf8'));
  record.outputs[0].path = '../../elsewhere';
  put(dir, { 'provenance/steps/s.json': JSON.stringify(record) });
  await expect(rerun(dir)).rejects.toThrow(/outputs.0.path: Expected a path inside/);
  await expect(verify(scratch())).rejects.toMatchObject({ code: 'not_an_analysis' });
});

const stamped = (time) => gzipSync('a,b').fill(time, 4, 8);

it.each([
  ['dated', '%PDF /CreationDate (D:2026) x', '%PDF /CreationDate (D:2027) x'],
  ['different', '%PDF 1.00000000001', '%PDF 1.00000000002'],
  ['dated', '<svg><dc:date>1</dc:date><a id="p1"/>url(#p1)', '<svg><dc:date>2</dc:date><a id="p9"/>url(#p9)'],
  ['dated', stamped(1), stamped(2)],
  ['rounded', 'g,1.2345678901234e-5\n', 'g,1.2345678901239e-5\n'],
  ['different', 'g,1e-300\n', 'g,2e-300\n'],
  ['different', 'g,100000000001\n', 'g,100000000002\n'],
  ['different', 'g,1.5\n', 'g,1.5\n\n'],
])('a rerun calls two files %s (%#)', (result, before, after) => {
  expect(compareContents(Buffer.from(before), Buffer.from(after)).result).toBe(result);
});

describe('an environment', () => {
  const learn = { name: 'scikit-learn', version: '1.5', modules: ['sklearn'] };
  const python = { executable: '/my env/bin/python3', version: '3.12.1', packages: [learn] };
  const conda = {
    kind: 'conda',
    root: '/my env',
    python,
    r: { executable: 'Rscript', version: '4.4.0', packages: [] },
  };

  it('lists packages by either of their names', async () => {
    const list = await packagesTool(conda).prepare({ name: 'sklearn, scanpy' }, {});
    expect((await list()).text).toBe(
      'Python 3.12.1: scikit-learn 1.5. None matches scanpy.\nR 4.4.0: no package matches.',
    );
  });

  it('gives a command that installs what is missing, and nothing that is not a name', () => {
    const wanted = ['Scikit_Learn', 'yaml', 'DESeq2', 'x; rm -r ~'].map((name) => ({ name }));
    expect(installCommands(conda, wanted)).toEqual([
      "conda install -p '/my env' -c conda-forge -c bioconda pyyaml",
      expect.stringContaining('BiocManager::install(c("DESeq2"))'),
    ]);
  });

  it('is refused if it is none', async () => {
    const cwd = scratch();
    mkdirSync(join(cwd, 'plain'));
    await expect(findEnvironment({ path: 'plain', env: { HOME: cwd }, cwd })).rejects.toThrow(
      /plain is not an environment/,
    );
  });
});

it('reads the calls whose lines strace broke in two', async () => {
  const [parent, child] = await parseTrace([
    '1 clone3({flags=CLONE_VM} <unfinished ...>',
    ' => {parent_tid=[2]}, 88)   = 2',
    '2 openat(AT_FDCWD<\\x2f>, "\\x61", O_RDONLY <unfinished ...>',
    ')    = 3<\\x2f\\x61>',
  ]);
  expect(child.parent).toBe(parent);
  expect([...child.reads.keys()]).toEqual(['/a']);
});
