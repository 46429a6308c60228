// Which paths are work, which are merely worth a copy while there is room, and which can be made again.
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Ignore } from 'ignore';
import { attempt, homeFolder } from '../../core/index.js';
import { isInside, realPathOf } from '../files/paths.js';
import { policyFor } from '../files/policy.js';
import { cleanText } from '../text/encoding.js';
import { once, type Site, trackerOf } from './git-index.js';
import { MB, type Uncovered } from './items.js';

const MAX_IGNORE_FILE_BYTES = 10 * MB;
const words = (text: string) => new Set(text.split(/\s+/));

/** No copy is kept of these, but for what git tracks in them. */
const DEPENDENCIES = words(`node_modules bower_components __pycache__ .venv .tox .nox .mypy_cache .pytest_cache
  .ruff_cache .pnpm-store .parcel-cache .turbo .gradle .terraform`);
/** A folder that holds one of these is a Python environment or a cache. */
const MARKERS = ['pyvenv.cfg', 'CACHEDIR.TAG'];
/** No copy is kept of what git ignores in these. */
const BUILDS = words(`build _build dist out target bin obj coverage htmlcov vendor deps venv Pods DerivedData .build
  .cache .next .nuxt .output .svelte-kit .angular .dart_tool .yarn .stack-work .zig-cache zig-out dist-newstyle`);
const OTHER_STORES = words('.hg .jj .svn');

/** What holds for the things in one folder. */
export interface Place {
  /** The rules of each ignore file with the folder that they start from, the deepest first. */
  rules: readonly { base: string; rules: () => Promise<Ignore> }[];
  /** Whether git tracks this file, or any in this folder. */
  tracks: (path: string) => Promise<boolean>;
  zone: 'work' | 'build' | 'dependencies' | 'git';
  /** Whether git ignores the folder. */
  ignored: boolean;
}

export const OUTSIDE: Place = { rules: [], tracks: async () => false, zone: 'work', ignored: false };

function rulesIn(base: string, name: string): Place['rules'] {
  const file = join(base, name);
  const text = attempt(() => {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_IGNORE_FILE_BYTES && cleanText(readFileSync(file));
  });
  if (!text) return [];
  const options = { ignorecase: false, allowRelativePaths: true };
  return [{ base, rules: once(async () => (await import('ignore')).default(options).add(text)) }];
}

async function isIgnored(place: Place, path: string, isFolder: boolean): Promise<boolean> {
  if (place.ignored) return true;
  for (const { base, rules } of place.rules) {
    const { ignored, unignored } = (await rules()).test(
      path.slice(base.length).replace(/^\//, '') + (isFolder ? '/' : ''),
    );
    if (ignored || unignored) return ignored;
  }
  return false;
}

export const isGitStore = (folder: string, names: readonly string[]): boolean =>
  basename(folder) === '.git' || ['HEAD', 'objects', 'refs'].every((name) => names.includes(name));

/** The place inside `folder`, which lies in `outer` and holds `names`. */
export async function enter(site: Site, outer: Place, folder: string, names: readonly string[]): Promise<Place> {
  if (outer.zone === 'git' || isGitStore(folder, names)) return { ...OUTSIDE, zone: 'git' };
  const name = basename(folder);
  const own = names.includes('.gitignore') ? rulesIn(folder, '.gitignore') : [];
  // The working directory is where the work is, whatever it is called and even if its repository ignores it.
  const holdsRoot = isInside(folder, site.root);
  const holdsDependencies = DEPENDENCIES.has(name) || MARKERS.some((marker) => names.includes(marker));
  const inherited = outer.zone === 'work' && BUILDS.has(name) ? 'build' : outer.zone;
  const zone = holdsRoot ? 'work' : holdsDependencies ? 'dependencies' : inherited;
  const ignored = await isIgnored(outer, folder, true);
  if (names.includes('.git') && (holdsRoot || zone === 'work' || !ignored)) {
    const rules = [...own, ...rulesIn(folder, '.git/info/exclude')];
    return { rules, tracks: trackerOf(site, folder), zone, ignored: false };
  }
  if (holdsRoot && ignored) return { ...outer, rules: own, zone, ignored: false };
  return { ...outer, rules: [...own, ...outer.rules], zone, ignored };
}

export type Worth = 'work' | 'spare' | 'disposable';

/** Of a file, `place` is its folder's. Of a folder, it is its own. */
export async function worthOf(place: Place, path: string, isFolder: boolean): Promise<Worth> {
  if (place.zone === 'git') return 'work';
  const doubtful = place.zone === 'dependencies' || (isFolder ? place.ignored : await isIgnored(place, path, false));
  if (!doubtful || (await place.tracks(path))) return 'work';
  return place.zone === 'work' ? 'spare' : 'disposable';
}

export const holdsHome = ({ root, env }: Site): boolean => isInside(root, realPathOf(homeFolder(env)));

/**
 * Tells what belongs to other programs. In a home folder, they write their files while a turn runs, and an undo must
 * not take that back. Nor are the user's credentials copied.
 */
export function foreignPaths(site: Site): (path: string, name: string, isFolder: boolean) => Uncovered | undefined {
  const { root, env } = site;
  const home = realPathOf(homeFolder(env));
  const policy = holdsHome(site)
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
