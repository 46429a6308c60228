// With bubblewrap, Python and R. The scratch folders are under /tmp, which the sandbox replaces.
import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { put, scratch, world } from '../../../test/harness.js';
import { runCheck } from '../../tools/index.js';
import { environmentWorkspace, findEnvironment, versionOf } from './index.js';

const say = (program, ...args) => execFileSync(program, args, { encoding: 'utf8' }).trim();
const basePython = () => realpathSync(say('python3', '-c', 'import sys; print(sys.executable)'));

function venvAt(root, python = basePython()) {
  say(python, '-m', 'venv', '--without-pip', root);
  put(say(join(root, 'bin/python'), '-c', 'import site; print(site.getsitepackages()[0])'), {
    'birds/__init__.py': 'COUNT = 344',
    'palmer_birds-1.2.dist-info/METADATA': 'Name: palmer-birds\nVersion: 1.2\n',
    'palmer_birds-1.2.dist-info/RECORD': 'birds/__init__.py,,\n',
  });
  return root;
}

const PLACES = {
  'under the home folder': ({ home }) => venvAt(join(home, '.virtualenvs/my env')),
  'under /tmp': () => venvAt(join(scratch(), 'env')),
  'behind a link': () => {
    const link = join(scratch(), 'link');
    symlinkSync(venvAt(join(scratch(), 'env')), link);
    return link;
  },
  'whose interpreter is two links away': () => {
    const [root, links, shelf] = [venvAt(join(scratch(), 'env')), scratch(), scratch()];
    symlinkSync(dirname(basePython()), join(shelf, 'current'));
    symlinkSync(join(shelf, 'current/python3'), join(links, 'python3'));
    rmSync(join(root, 'bin/python3'));
    symlinkSync(join(links, 'python3'), join(root, 'bin/python3'));
    return root;
  },
};

it.each(Object.keys(PLACES))('runs a venv %s, read-only', async (name) => {
  const place = await world();
  const root = PLACES[name](place);
  const environment = await findEnvironment({ env: { ...place.env, VIRTUAL_ENV: root }, cwd: place.root });
  expect([environment.kind, versionOf(environment, 'python', 'birds')]).toEqual(['venv', '1.2']);
  const line = `python3 -c 'import birds; print(birds.COUNT); open(birds.__file__, "a")'`;
  const { feedback } = await runCheck(environmentWorkspace(environment, { root: place.root }), line, place);
  expect(feedback).toMatch(/\n344\n.*Read-only file system/s);
});

it('runs an renv library whose packages are links into a cache', async () => {
  const place = await world();
  const [project, cache, source] = [scratch(), scratch(), scratch()];
  put(source, {
    DESCRIPTION: 'Package: birds\nVersion: 0.3\nTitle: Birds\nDescription: Birds.\nLicense: MIT\n',
    NAMESPACE: 'export(count)',
    'R/count.R': 'count <- function() 344\n',
  });
  const series = say('Rscript', '-e', 'cat(paste0("R-", getRversion()[, 1:2], "/", R.version$platform))');
  const library = join(project, 'renv/library/linux-any', series);
  mkdirSync(library, { recursive: true });
  execFileSync('R', ['CMD', 'INSTALL', '--no-test-load', '--no-docs', '-l', library, source], { stdio: 'ignore' });
  renameSync(join(library, 'birds'), join(cache, 'birds'));
  symlinkSync(join(cache, 'birds'), join(library, 'birds'));

  const environment = await findEnvironment({ env: place.env, cwd: project });
  expect([environment.kind, versionOf(environment, 'r', 'birds')]).toEqual(['renv', '0.3']);
  const { feedback } = await runCheck(
    environmentWorkspace(environment, { root: place.root }),
    "Rscript -e 'birds::count()'",
    place,
  );
  expect(feedback).toContain('[1] 344');
});
