import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put, scratch } from '../../../test/harness.js';
import { applyPatch, collectChanges, discard, isolate } from './index.js';

const keeping = ({ folder }) => ({ keepIn: `${folder}-kept/files` });
const patchOf = async (isolation) => (await collectChanges(isolation, keeping(isolation))).patch;

const BUILT = new URL('../../../dist/workspace/isolation/index.js', import.meta.url).href;

/** Calls one function of the built module, and dies just before its nth git command or change to the disk. */
const VICTIM = `
  import processes from 'node:child_process';
  import files from 'node:fs/promises';
  import { syncBuiltinESMExports } from 'node:module';
  let { name, args, steps } = JSON.parse(process.argv[1]);
  const counted = (real) => (...all) => (steps-- ? real(...all) : process.kill(process.pid, 'SIGKILL'));
  processes.execFile = counted(processes.execFile);
  for (const each of ['mkdir', 'writeFile', 'copyFile', 'utimes', 'open', 'rename', 'rm', 'rmdir', 'symlink'])
    files[each] = counted(files[each]);
  syncBuiltinESMExports();
  await (await import(${JSON.stringify(BUILT)}))[name](...args);
`;

/** Kills `name` at each of its steps in turn. `prepare` returns its arguments. */
async function killEverywhere(name, prepare, recover) {
  for (let steps = 0; ; steps++) {
    const order = JSON.stringify({ name, args: await prepare(), steps });
    const error = await new Promise((done) =>
      execFile(process.execPath, ['--input-type=module', '-e', VICTIM, order], done),
    );
    if (!error) return steps;
    if (error.signal !== 'SIGKILL') throw error;
    await recover();
  }
}

const filesIn = (folder) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true })
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [name, readFileSync(join(folder, name), 'latin1')]),
  );

const BEFORE = { a: '1\n', file: '1\n', 'folder/a': '1\n' };
const AFTER = { a: '2\n', 'file/a': '2\n', folder: '2\n' };

function replaceFiles(folder, files) {
  for (const name of readdirSync(folder)) if (name !== '.git') rmSync(join(folder, name), { recursive: true });
  put(folder, files);
}

function project() {
  const base = scratch();
  const [root, env] = [join(base, 'project'), { PATH: process.env.PATH, HOME: base, TMPDIR: base }];
  mkdirSync(root);
  put(root, BEFORE);
  execFileSync(
    'sh',
    ['-c', 'git init -q && git add a && git -c user.name=T -c user.email=t@example.com commit -qm 1'],
    {
      cwd: root,
      env,
    },
  );
  return { root, folder: join(base, 'copy'), env };
}

test('a copy that was killed while being made is made again, and the repository is as it was', async () => {
  const isolation = project();
  const before = filesIn(isolation.root);
  const steps = await killEverywhere(
    'isolate',
    () => discard(isolation).then(() => [isolation]),
    async () => {
      expect(filesIn(await isolate(isolation))).toEqual({ ...BEFORE, '.git': expect.any(String) });
      expect(await patchOf(isolation)).toBe('');
    },
  );
  expect(steps).toBeGreaterThan(20);
  expect(filesIn(isolation.root)).toEqual(before);
});

test('a patch that was killed while being made comes out the same', async () => {
  const isolation = project();
  replaceFiles(await isolate(isolation), AFTER);
  const patch = await patchOf(isolation);
  const recover = async () => expect(await patchOf(isolation)).toBe(patch);
  expect(await killEverywhere(collectChanges.name, () => [isolation, keeping(isolation)], recover)).toBeGreaterThan(5);
});

test('a copy that was killed while being discarded is discarded by the next attempt', async () => {
  const isolation = project();
  const recover = async () => {
    await discard(isolation);
    expect(existsSync(isolation.folder)).toBe(false);
  };
  expect(await killEverywhere('discard', () => isolate(isolation).then(() => [isolation]), recover)).toBeGreaterThan(1);
});

test('a patch that was killed while being applied is finished by applying it again', async () => {
  const isolation = project();
  const { root, env } = isolation;
  const store = Object.fromEntries(Object.entries(filesIn(root)).filter(([name]) => name.startsWith('.git/')));
  replaceFiles(await isolate(isolation), AFTER);
  const patch = await patchOf(isolation);
  const prepare = () => {
    replaceFiles(root, BEFORE);
    return [root, patch, { env }];
  };
  const steps = await killEverywhere('applyPatch', prepare, async () => {
    expect((await applyPatch(root, patch, { env })).outcome).toMatch(/applied$/);
    expect(filesIn(root)).toEqual({ ...store, ...AFTER });
  });
  expect(steps).toBeGreaterThan(20);
});
