// Lists a folder and its git store as they are now, and saves the content of each file that is new to the store.
import { closeSync, constants, openSync, readFileSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { attempt } from '../../core/index.js';
import { ancestorsOf, isInside, realPathOf } from '../files/paths.js';
import { repositoryOf } from '../files/repository.js';
import { holdsHome } from './coverage.js';
import type { Site } from './git-index.js';
import { fileItem, type Item, type Items, itemWithoutContent, MB, statsOf, uncovered } from './items.js';
import { type Baseline, baselineOf, differencesFrom, tracksMany } from './large-repository.js';
import { type CheckpointStore, flushFile, hashOfFile, MAX_READ_WHOLE_BYTES } from './store.js';
import { type Share, Walk, type WalkOptions } from './walk.js';

const MAX_BYTES = { work: 1024 * MB, spare: 256 * MB, git: 2048 * MB, home: 256 * MB };
/** Each share may take this much of the free space on the disk. */
const SHARE_OF_DISK = 0.2;
/** Flushing every file of a first listing would take minutes, and the newest are those that exist nowhere else. */
const MAX_FLUSHED = 200;

export interface Listing {
  at: number;
  /** The folder that is covered, and git's store if that lies outside it. The first format covered only the root. */
  areas?: string[];
  items: [string, Item][];
  gitStores?: string[];
  /** Set in a large repository, where `items` leaves out the files that are as the index has them. */
  baseline?: Baseline;
}

/** A command may swap the file for a link or a pipe at any moment. */
function contentOf(path: string): Buffer {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** `old` is what was at this path before. Git touches its packs without changing them. */
export async function saveFile(store: CheckpointStore, path: string, stats: Stats, old?: Item): Promise<Item> {
  if (stats.size <= MAX_READ_WHOLE_BYTES) {
    const bytes = attempt(() => contentOf(path));
    return bytes ? fileItem(store.save(bytes), stats) : uncovered('unreadable', stats);
  }
  if (!attempt(() => closeSync(openSync(path, 'r')) ?? true)) return uncovered('unreadable', stats);
  const isKept = old?.kind === 'file' && old.size === stats.size && old.hash === (await hashOfFile(path));
  return fileItem(isKept ? old.hash : await store.saveFile(path, 'copy'), stats);
}

/** A hard link changes the file's stamp, and cannot be made across disks. */
const linkFile = (store: CheckpointStore, path: string, stats: Stats): Promise<Item> =>
  store.saveFile(path, 'link').then(
    (hash) => fileItem(hash, statsOf(path) ?? stats),
    () => uncovered('no room', stats),
  );

function roomFor(site: Site): Record<Share, number> {
  const [most, inHome] = [site.store.freeBytes * SHARE_OF_DISK, holdsHome(site)];
  const limit = (share: Share) => Math.min(most, MAX_BYTES[inHome ? 'home' : share]);
  return { work: limit('work'), spare: limit('spare'), git: limit('git') };
}

/** Small files get room first. Of git's, those that find none are linked, since git never changes a pack in place. */
async function saveFiles(site: Site, walk: Walk, { known, isStored, endsTurn }: WalkOptions) {
  const { store } = site;
  const room = roomFor(site);
  if (!endsTurn) for (const share of ['work', 'spare', 'git'] as const) room[share] -= walk.unchangedBytes[share];

  const saved: { hash: string; modifiedMs: number }[] = [];
  for (const { path, stats, share } of walk.files.sort((a, b) => a.stats.size - b.stats.size)) {
    const old = known.get(path);
    // What was saved before counts too, so a small file that is new must not be crowded out by it.
    const fits = (room[share] -= stats.size) >= 0 || (stats.size <= MB && room[share] > -MAX_BYTES.spare);
    const isNeeded = (endsTurn && old) || (share === 'git' && !path.includes('/objects/'));
    let item = uncovered('no room', stats);
    if (fits || isNeeded)
      item = await saveFile(store, path, stats, old?.kind === 'file' && isStored(old.hash) ? old : undefined);
    else if (share === 'git' && !holdsHome(site)) item = await linkFile(store, path, stats);
    walk.items.set(path, item);
    if (item.kind === 'file' && !isStored(item.hash)) saved.push({ hash: item.hash, modifiedMs: stats.mtimeMs });
    if (walk.isDue) await walk.makeWay();
  }
  const newest = endsTurn ? [] : saved.sort((a, b) => b.modifiedMs - a.modifiedMs).slice(0, MAX_FLUSHED);
  await Promise.all(newest.map(({ hash }) => flushFile(store.pathOf(hash))));
}

/** `differing` is what does not match a large repository's baseline. */
async function walkThrough(site: Site, areas: string[], baseline: Baseline | undefined, options: WalkOptions) {
  const walk = new Walk(site, options);
  if (!baseline) return walk.cover(areas).then(() => ({ walk, differing: [] }));
  const { paths, tracked } = await differencesFrom(site, baseline);
  await walk.cover(new Set([...paths, ...baseline.differing, `${baseline.folder}/.git`, ...areas.slice(1)]), tracked);
  // The baseline does not say which folders there were, so those above what differed at the start are listed too.
  const above = (options.endsTurn ? baseline.differing : paths).flatMap((path) => ancestorsOf(dirname(path)));
  for (const folder of new Set(above)) {
    const isWanted = isInside(baseline.folder, folder) && (!options.endsTurn || options.known.has(folder));
    const stats = isWanted && realPathOf(folder) === folder && statsOf(folder);
    if (stats && stats.isDirectory() && !walk.items.has(folder))
      walk.items.set(folder, itemWithoutContent(folder, stats));
  }
  return { walk, differing: paths };
}

const workBytesOf = ({ files, unchangedBytes }: Walk) =>
  files.reduce((sum, { stats, share }) => sum + (share === 'work' ? stats.size : 0), unchangedBytes.work);

/**
 * Lists all that a turn can change. `readLast` gives an earlier listing, whose hashes hold for files that have not changed.
 * A command that is `unconfined` can change the whole repository from any of its folders.
 */
export async function listBeforeTurn(
  site: Site,
  readLast: () => Listing | undefined,
  { unconfined, signal }: { unconfined?: boolean; signal?: AbortSignal },
): Promise<Listing> {
  const at = Date.now();
  // Another thread reads the store's names while this one parses the last listing.
  const [hashes, last] = [site.store.hashes(), readLast()];
  const stored = await hashes;
  const repository = repositoryOf(site.root);
  const isProject = repository && !holdsHome({ ...site, root: repository.top });
  const folder = unconfined && isProject ? repository.top : site.root;
  const areas = repository?.store && !isInside(folder, repository.store) ? [folder, repository.store] : [folder];
  const isStored = (hash: string) => stored.has(hash);
  const options = { known: new Map(last?.items), knownAt: last?.at ?? 0, endsTurn: false, isStored, signal };

  const leanOnGit = async () => {
    const baseline = isProject ? await baselineOf(site, repository, folder) : undefined;
    const walked =
      baseline && (await walkThrough(site, areas, baseline, options).catch(() => signal?.throwIfAborted()));
    return walked ? { walk: walked.walk, baseline: { ...baseline, differing: walked.differing } } : undefined;
  };
  let leaning = folder === repository?.top && tracksMany(folder) ? await leanOnGit() : undefined;
  let walk = leaning?.walk ?? (await walkThrough(site, areas, undefined, options)).walk;
  if (!leaning && (walk.overflowed || workBytesOf(walk) > roomFor(site).work)) leaning = await leanOnGit();
  walk = leaning?.walk ?? walk;
  await saveFiles(site, walk, options);
  return { at, areas, items: [...walk.items], gitStores: walk.gitStores, baseline: leaning?.baseline };
}

/** Lists what `before` covered, and what is new. `differing` is what no longer matches a large repository's baseline. */
export async function listAfterTurn(site: Site, before: Listing, known: Items) {
  const options = { known, knownAt: before.at, endsTurn: true, isStored: () => true };
  const { walk, differing } = await walkThrough(site, before.areas ?? [site.root], before.baseline, options);
  await saveFiles(site, walk, options);
  return { items: walk.items, gitStores: walk.gitStores, differing };
}
