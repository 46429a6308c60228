// Finds the environment that the user means, and the variables that activating it would set.
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import { clip, type Env, field, homeFolder, LonghaulError, messageOf, withoutSecrets } from '../../core/index.js';
import { isInside, isProgram } from '../../workspace/index.js';
import type { Environment, Interpreter } from './environment.js';
import { probePython, probeR } from './probe.js';

type Kind = Environment['kind'];
interface EnvironmentRoot {
  kind: Kind;
  root: string;
}

const MARKS: [Kind, string][] = [
  ['venv', 'pyvenv.cfg'],
  ['conda', 'conda-meta'],
  ['renv', 'renv/library'],
  ['system', 'bin/python3'],
  ['system', 'bin/Rscript'],
];

const invalid = (message: string) => new LonghaulError('invalid_environment', message);

/** Searches the folders of `path` in order, and returns the first program that has one of `names`. */
export const findProgram = (path: string | undefined, ...names: string[]): string | undefined =>
  (path ?? '')
    .split(delimiter)
    .filter(isAbsolute)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(isProgram);

function detectRoot(root: string | undefined): EnvironmentRoot | undefined {
  const kind = root && MARKS.find(([, mark]) => existsSync(join(root, mark)))?.[0];
  return root && kind ? { kind, root: resolve(root) } : undefined;
}

function condaEnvironmentsNamed(name: string, env: Env): string[] {
  const home = homeFolder(env);
  const listed = join(home, '.conda/environments.txt');
  const known = existsSync(listed) ? readFileSync(listed, 'utf8').split(/\r?\n/) : [];
  const bases = [env.MAMBA_ROOT_PREFIX, env.CONDA_EXE && dirname(dirname(env.CONDA_EXE)), join(home, '.conda')];
  return [
    ...bases.flatMap((base) => (base ? [join(base, 'envs', name)] : [])),
    ...known.filter((root) => basename(root) === name),
  ];
}

/** `given` is an environment's folder, its interpreter, a project with a `.venv`, or a conda environment's name. */
function resolveRoot(given: string, env: Env, cwd: string): EnvironmentRoot {
  const path = resolve(cwd, given.replace(/^~(?=\/)/, homeFolder(env)));
  const candidates = isProgram(path)
    ? [dirname(dirname(path))]
    : [path, join(path, '.venv'), ...(given.includes('/') ? [] : condaEnvironmentsNamed(given, env))];
  const place = candidates.map(detectRoot).find(Boolean);
  if (place) return place;
  throw invalid(
    `${given} ${existsSync(path) ? 'is not an environment' : 'does not exist'}. Give --env the folder of a venv, a conda environment or an renv project, or a conda environment's name.`,
  );
}

/** The outermost comes first: a venv is activated inside conda, and an renv library serves whichever R is on PATH. */
function activeRoots(env: Env, cwd: string): EnvironmentRoot[] {
  const renv = detectRoot(env.RENV_PROJECT || cwd);
  return [detectRoot(env.CONDA_PREFIX), detectRoot(env.VIRTUAL_ENV), renv?.kind === 'renv' ? renv : undefined].filter(
    (place) => place !== undefined,
  );
}

/** renv keeps a library for each version of R, at `library/[SYSTEM/]R-4.4/PLATFORM`. */
function renvLibraries(root: string, version: string): string[] {
  const within = (folder: string) =>
    statSync(folder, { throwIfNoEntry: false })?.isDirectory()
      ? readdirSync(folder).map((name) => join(folder, name))
      : [];
  const top = join(root, 'renv/library');
  const series = `R-${version.split('.').slice(0, 2).join('.')}`;
  const libraries = [top, ...within(top)].flatMap((folder) => within(join(folder, series)));
  if (libraries.length) return libraries;
  throw invalid(`The renv project ${root} has no library for R ${version}. Run renv::restore() there.`);
}

function activate(roots: readonly EnvironmentRoot[], env: Env): Record<string, string> {
  const variables: Record<string, string> = { PATH: env.PATH ?? '/usr/bin:/bin' };
  for (const { kind, root } of roots) {
    if (kind !== 'renv') variables.PATH = join(root, 'bin') + delimiter + variables.PATH;
    if (kind === 'venv') variables.VIRTUAL_ENV = root;
    if (kind === 'conda') variables.CONDA_PREFIX = root;
  }
  return variables;
}

export async function findEnvironment(options: { path?: string; env: Env; cwd: string }): Promise<Environment> {
  const { path, env, cwd } = options;
  const roots = path === undefined ? activeRoots(env, cwd) : [resolveRoot(path, env, cwd)];
  const variables = activate(roots, env);
  const renv = roots.find(({ kind }) => kind === 'renv');

  /** A broken interpreter is an error only if the environment provides it. Any other on PATH counts as absent. */
  const findInterpreter = async (probe: typeof probeR, ...names: string[]): Promise<Interpreter | undefined> => {
    const isChosen = (program: string) => roots.some(({ root }) => isInside(root, program));
    const own = roots.map(({ root }) => join(root, 'bin', names[0] ?? '')).filter((link) => isDangling(link));
    if (own[0]) throw invalid(`${own[0]} leads to an interpreter that is gone. Make the environment again.`);
    const program = findProgram(variables.PATH, ...names);
    if (!program) return undefined;
    return probe(program, { ...withoutSecrets(env), ...variables }).catch((error: unknown) => {
      if (!isChosen(program)) return undefined;
      throw invalid(`${program} does not run: ${clip(messageOf(field(error, 'stderr') || error), 300)}`);
    });
  };
  const [python, plainR] = await Promise.all([
    findInterpreter(probePython, 'python3', 'python'),
    findInterpreter(probeR, 'Rscript'),
  ]);
  if (renv) {
    if (!plainR) throw invalid(`${renv.root} is an renv project, but no Rscript on PATH runs. Install R.`);
    variables.R_LIBS = renvLibraries(renv.root, plainR.version).join(delimiter);
  }
  const r = renv ? await findInterpreter(probeR, 'Rscript') : plainR;
  const { kind = 'system', root } = roots.at(-1) ?? {};
  return { kind, name: root && basename(root), root, variables, python, r };
}

const isDangling = (path: string) =>
  existsSync(dirname(path)) && !existsSync(path) && lstatSync(path, { throwIfNoEntry: false }) !== undefined;
