// Works out what a turn changed, from the listing before it and the folder as it is now.
import { basename, dirname, resolve } from 'node:path';
import { byCodeUnit } from '../../core/index.js';
import { isInside } from '../files/paths.js';
import { type Site, stagedIn, stagesTheSame, storedIndex } from './git-index.js';
import { gitStoreOf, nameIn, partOf, refNamedBy } from './git-layout.js';
import { type Change, type Item, type Items, isSame, statsOf, uncovered } from './items.js';
import { itemsFromBaseline } from './large-repository.js';
import { type Listing, listAfterTurn } from './scan.js';

/** The kernel stamps files from a clock that lags by up to a tick. */
const TICK_MS = 20;

export interface TurnChanges {
  /** In order of path, so a folder comes before what is in it. */
  changes: Change[];
  /** Each git store that the turn changed, with all that it held before. */
  gitStores?: { path: string; items: [string, Item][] }[];
}

/** Building and installing are no change, unless they delete what was there. */
function matters({ before, after }: Change): boolean {
  const item = before ?? after;
  if (item?.kind !== 'uncovered') return true;
  return item.why !== 'not work' && (!['disposable', 'foreign', 'ignored'].includes(item.why) || !after);
}

/** What is older than the turn, yet new to the listing, came from where no copy is kept. It must not pass for created. */
function markMovedIn(changes: Change[], before: Items, startedAt: number): void {
  const created = changes.filter((change) => !change.before && change.after?.kind === 'file');
  if (!created.length) return;
  const kept = new Set<string | number>();
  for (const item of before.values()) if (item.kind === 'file') kept.add(item.inode).add(item.hash);
  for (const change of created) {
    const stats = statsOf(change.path);
    if (!stats || change.after?.kind !== 'file' || kept.has(stats.ino) || kept.has(change.after.hash)) continue;
    if (stats.birthtimeMs > 0 && stats.birthtimeMs < startedAt - TICK_MS) change.after = uncovered('moved in', stats);
  }
}

/** `git status` rewrites the index too. */
async function isOnlyRefreshed(site: Site, { path, before, after }: Change, others: Items): Promise<boolean> {
  if (before?.kind !== 'file' || after?.kind !== 'file') return false;
  const read = [before, after].map((item) => stagedIn(site, storedIndex(site.store, path, item, others)));
  return stagesTheSame(await read[0], await read[1]);
}

/** Tells the changes that were made in worktrees which the turn did not cover: to their files, and to their branches. */
async function doneElsewhere({ root, store }: Site, gitStore: string, folder: string, before: Items, after: Items) {
  const textOf = async (item: Item | undefined) =>
    item?.kind === 'file' ? (await store.load(item.hash))?.toString() : undefined;
  const sizeOf = (item: Item | undefined) => (item?.kind === 'file' ? item.size : 0);
  const others: string[] = [];
  for (const [path, item] of after) {
    if (basename(path) !== 'gitdir' || dirname(dirname(path)) !== `${gitStore}/worktrees`) continue;
    const top = dirname(resolve(dirname(path), (await textOf(item))?.trim() ?? ''));
    // A new worktree that cannot be found was made by the turn, in the sandbox's own `/tmp`.
    if (!before.has(path) && !statsOf(top)) continue;
    if (isInside(top, root)) others.push(gitStore);
    else if (!isInside(folder, top)) others.push(dirname(path));
  }
  const paths = new Set<string>();
  for (const other of others) {
    if (before.has(`${other}/index`) || other !== gitStore) paths.add(`${other}/index`);
    if (sizeOf(after.get(`${other}/logs/HEAD`)) <= sizeOf(before.get(`${other}/logs/HEAD`))) continue;
    for (const name of ['', '/HEAD', '/ORIG_HEAD', '/COMMIT_EDITMSG', '/logs', '/logs/HEAD', '/gitdir', '/commondir'])
      paths.add(other + name);
    for (const items of [before, after]) {
      const branch = refNamedBy(await textOf(items.get(`${other}/HEAD`)));
      if (branch) paths.add(`${gitStore}/${branch}`).add(`${gitStore}/logs/${branch}`);
    }
  }
  return (change: Change) => change.after !== undefined && paths.has(change.path);
}

/** New objects, new folders and scratch files alone leave nothing to undo. */
function countsInGit(gitStore: string, { path, before, after }: Change): boolean {
  if (partOf(gitStore, path) === 'object' || after?.kind === 'folder') return before !== undefined;
  return !/^(FETCH_HEAD|gc\.\w+)$/.test(nameIn(gitStore, path));
}

/** Undefined if the turn changed nothing. What changed after `until` is marked as late. */
export async function changesSince(site: Site, listing: Listing, until: number): Promise<TurnChanges | undefined> {
  // The first format named paths from the root.
  const before: Items = new Map(
    listing.areas ? listing.items : listing.items.map(([path, item]) => [resolve(site.root, path), item]),
  );
  const { items: after, gitStores: found, differing } = await listAfterTurn(site, listing, before);
  if (!listing.areas) after.delete(site.root);
  if (listing.baseline) {
    const listed = new Set(listing.baseline.differing);
    const touched = differing.filter((path) => !listed.has(path) && !before.has(path));
    if (touched.length)
      for (const [path, item] of await itemsFromBaseline(site, listing.baseline, touched, before))
        before.set(path, item);
  }

  let changes: Change[] = [];
  for (const [path, item] of before)
    if (!isSame(item, after.get(path))) changes.push({ path, before: item, after: after.get(path) });
  for (const [path, item] of after) if (!before.has(path)) changes.push({ path, after: item });
  changes = changes.filter(matters).sort((a, b) => byCodeUnit(a.path, b.path));
  markMovedIn(changes, before, listing.at);
  if (until < Infinity)
    for (const change of changes)
      if (change.after?.kind !== 'folder' && (statsOf(change.path)?.ctimeMs ?? 0) > until) change.late = true;

  const all = [...new Set([...(listing.gitStores ?? []), ...found])].sort(byCodeUnit);
  const byStore = new Map<string | undefined, Change[]>();
  for (const change of changes) {
    const gitStore = gitStoreOf(all, change.path);
    if (!byStore.get(gitStore)?.push(change)) byStore.set(gitStore, [change]);
  }
  const result: Required<TurnChanges> = { changes: byStore.get(undefined) ?? [], gitStores: [] };
  let counts = result.changes.length > 0;
  for (const [gitStore, inStore] of byStore) {
    if (!gitStore) continue;
    const isElsewhere = await doneElsewhere(site, gitStore, listing.areas?.[0] ?? site.root, before, after);
    const own: Change[] = [];
    for (const change of inStore.filter((one) => !isElsewhere(one)))
      if (partOf(gitStore, change.path) !== 'index' || !(await isOnlyRefreshed(site, change, before))) own.push(change);
    if (!own.length) continue;
    counts ||= own.some((change) => countsInGit(gitStore, change));
    result.changes = result.changes.concat(own);
    result.gitStores.push({
      path: gitStore,
      items: [...before].filter(([path]) => gitStoreOf(all, path) === gitStore),
    });
  }
  result.changes.sort((a, b) => byCodeUnit(a.path, b.path));
  return counts ? result : undefined;
}
