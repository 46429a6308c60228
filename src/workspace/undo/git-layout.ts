// The parts of a git store, told apart by their paths.
import { isInside } from '../files/paths.js';

/** Git never changes an `object`: it only adds and deletes them. A `ref` includes the file of packed refs. */
export type Part = 'object' | 'index' | 'ref' | 'log' | 'other';

const PARTS: [Part, RegExp][] = [
  ['object', /^((lfs|annex)\/)?objects(\/|$)|^(worktrees\/[^/]+\/)?sharedindex\./],
  ['index', /^(worktrees\/[^/]+\/)?index$/],
  ['ref', /^refs\/|^packed-refs$/],
  ['log', /^(worktrees\/[^/]+\/)?logs\//],
];

export const nameInStore = (gitStore: string, path: string): string => path.slice(gitStore.length + 1);

export function partOf(gitStore: string, path: string): Part {
  const name = nameInStore(gitStore, path);
  return PARTS.find(([, pattern]) => pattern.test(name))?.[0] ?? 'other';
}

/**
 * Finds the innermost of `gitStores` that holds `path`. They must be sorted, so that a submodule follows its parent.
 */
export const gitStoreOf = (gitStores: readonly string[], path: string): string | undefined =>
  gitStores.findLast((gitStore) => isInside(gitStore, path));

/** The ref that a HEAD file names, unless it is detached. */
export const refNamedBy = (head: string | undefined): string | undefined => /^ref: (.+)/.exec(head ?? '')?.[1];

const LABELS: [RegExp, string][] = [
  [/^refs\/heads\/(.+)/, 'branch $1'],
  [/^refs\/tags\/(.+)/, 'tag $1'],
  [/^refs\/remotes\/.+/, 'remote branches'],
  [/^(logs\/)?refs\/stash$/, 'stash'],
  [/^(worktrees\/[^/]+\/)?(HEAD|config)$/, '$2'],
  [/^hooks\/.+/, 'hooks'],
];
const PART_LABELS = { object: 'history', index: 'staged changes', ref: 'refs', log: 'reflogs', other: 'other files' };

/** Returns the user's word for what a file of the store holds, such as `branch main`. */
export function labelOf(gitStore: string, path: string): string {
  const name = nameInStore(gitStore, path);
  const found = LABELS.find(([pattern]) => pattern.test(name));
  return found ? name.replace(...found) : PART_LABELS[partOf(gitStore, path)];
}
