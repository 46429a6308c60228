// Decides which paths undo must copy, which it copies only while there is room, and which can be made again.
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Ignore } from 'ignore';
import { attempt, homeFolder } from '../../core/index.js';
import { isInside, realPathOf } from '../files/paths.js';
import { policyFor } from '../files/policy.js';
import { cleanText } from '../text/encoding.js';
import { createTrackedTest, once, type UndoContext } from './git-index.js';
import { MB, type Uncovered } from './items.js';

const MAX_IGNORE_FILE_BYTES = 10 * MB;
const words = (text: string) => new Set(text.split(/\s+/));

/** No copy is kept of these folders, except for the files that git tracks in them. */
const DEPENDENCIES = words(`node_modules bower_components __pycache__ .venv .tox .nox .mypy_cache .pytest_cache
  .ruff_cache .pnpm-store .parcel-cache .turbo .gradle .terraform`);
/** A folder that holds one of these is a Python environment or a cache. */
const MARKERS = ['pyvenv.cfg', 'CACHEDIR.TAG'];
/** No copy is kept of the files that git ignores in these folders. */
const BUILDS = words(`build _build dist out target bin obj coverage htmlcov vendor deps venv Pods DerivedData .build
  .cache .next .nuxt .output .svelte-kit .angular .dart_tool .yarn .stack-work .zig-cache zig-out dist-newstyle`);
const OTHER_STORES = words('.hg .jj .svn');

/** The ignore rules and other facts that apply to the entries of one folder. */
export interface FolderScope {
  /** The rules of each ignore file with the folder that they start from, the deepest first. */
  rules: readonly { base: string; rules: () => Promise<Ignore> }[];
  /** Whether git tracks this file, or any in this folder. */
  tracks: (path: string) => Promise<boolean>;
  zone: 'work' | 'build' | 'dependencies' | 'git';
  /** Whether git ignores the folder. */
  ignored: boolean;
}

export const OUTSIDE: FolderScope = { rules: [], tracks: async () => false, zone: 'work', ignored: false };

function readIgnoreRules(base: string, name: string): FolderScope['rules'] {
  const file = join(base, name);
  const text = attempt(() => {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_IGNORE_FILE_BYTES && cleanText(readFileSync(file));
  });
  if (!text) return [];
  const options = { ignorecase: false, allowRelativePaths: true };
  return [{ base, rules: once(async () => (await import('ignore')).default(options).add(text)) }];
}

async function isIgnored(scope: FolderScope, path: string, isFolder: boolean): Promise<boolean> {
  if (scope.ignored) return true;
  for (const { base, rules } of scope.rules) {
    const { ignored, unignored } = (await rules()).test(
      path.slice(base.length).replace(/^\//, '') + (isFolder ? '/' : ''),
    );
    if (ignored || unignored) return ignored;
  }
  return false;
}

export const isGitStore = (folder: string, names: readonly string[]): boolean =>
  basename(folder) === '.git' || ['HEAD', 'objects', 'refs'].every((name) => names.includes(name));

/** Returns the scope inside `folder`, given the scope of its parent (`outer`) and the `names` of its entries. */
export async function enterFolder(
  context: UndoContext,
  outer: FolderScope,
  folder: string,
  names: readonly string[],
): Promise<FolderScope> {
  if (outer.zone === 'git' || isGitStore(folder, names)) return { ...OUTSIDE, zone: 'git' };
  const name = basename(folder);
  const own = names.includes('.gitignore') ? readIgnoreRules(folder, '.gitignore') : [];
  // The working directory is where the work is, whatever it is called and even if its repository ignores it.
  const holdsRoot = isInside(folder, context.root);
  const holdsDependencies = DEPENDENCIES.has(name) || MARKERS.some((marker) => names.includes(marker));
  const inherited = outer.zone === 'work' && BUILDS.has(name) ? 'build' : outer.zone;
  const zone = holdsRoot ? 'work' : holdsDependencies ? 'dependencies' : inherited;
  const ignored = await isIgnored(outer, folder, true);
  if (names.includes('.git') && (holdsRoot || zone === 'work' || !ignored)) {
    const rules = [...own, ...readIgnoreRules(folder, '.git/info/exclude')];
    return { rules, tracks: createTrackedTest(context, folder), zone, ignored: false };
  }
  if (holdsRoot && ignored) return { ...outer, rules: own, zone, ignored: false };
  return { ...outer, rules: [...own, ...outer.rules], zone, ignored };
}

export type Priority = 'work' | 'spare' | 'disposable';

/**
 * A `work` path is always copied, a `spare` one while there is room, and a `disposable` one never. For a file, `scope`
 * is the scope of its folder. For a folder, it is the folder's own.
 */
export async function classifyPath(scope: FolderScope, path: string, isFolder: boolean): Promise<Priority> {
  if (scope.zone === 'git') return 'work';
  const doubtful = scope.zone === 'dependencies' || (isFolder ? scope.ignored : await isIgnored(scope, path, false));
  if (!doubtful || (await scope.tracks(path))) return 'work';
  return scope.zone === 'work' ? 'spare' : 'disposable';
}

export const containsHome = ({ root, env }: UndoContext): boolean => isInside(root, realPathOf(homeFolder(env)));

/**
 * Returns a test for paths that belong to other programs. In a home folder, those programs write their files while a
 * turn runs, and an undo must not revert that. The user's credentials are not copied either.
 */
export function createForeignPathTest(
  context: UndoContext,
): (path: string, name: string, isFolder: boolean) => Uncovered | undefined {
  const { root, env } = context;
  const home = realPathOf(homeFolder(env));
  const policy = containsHome(context)
    ? policyFor({ root, repository: undefined, readOnly: [], hidden: [], privateTemp: false, env })
    : [];
  const guarded = new Set(policy.flatMap(({ path, access }) => (['hidden', 'scratch'].includes(access) ? path : [])));
  return (path, name, isFolder) => {
    if (isFolder && OTHER_STORES.has(name)) return 'foreign';
    if (!policy.length) return undefined;
    const isOfPrograms = isFolder ? /^(Library$|\.(?!config$|git$))/.test(name) : name.endsWith('history');
    return guarded.has(path) || (isOfPrograms && path === join(home, name)) ? 'foreign' : undefined;
  };
}
