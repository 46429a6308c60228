// Lists a folder as it is now. It never runs git, so a repository's index, filters and hooks play no part.
import {
  closeSync,
  constants,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
  statSync,
} from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Ignore } from 'ignore';
import { attempt, LonghaulError } from '../../core/index.js';
import { cleanText } from '../encoding.js';
import { topOf } from '../git.js';
import { ancestorsOf, isInside } from '../paths.js';
import type { CheckpointStore } from './checkpoint-store.js';

const MB = 1024 * 1024;
export const MAX_TREE_BYTES = 1024 * MB;
const MAX_FILE_BYTES = 10 * MB;
const MAX_ITEMS = 100_000;
const NEVER_COVERED = new Set(['.git', '.hg', '.jj', '.svn', 'node_modules']);
/** File times can be this coarse, so a file as young as this may change again and keep its stamp. */
const COARSEST_TIME_MS = 2000;
/** The kernel stamps files from a clock that lags by up to a tick. */
const TICK_MS = 20;
/** Synchronous calls are several times faster here, so the scan makes way for the keyboard instead. */
const SLICE_MS = 15;

type Uncovered = 'ignored' | 'too large' | 'unreadable' | 'moved in';

export type Item = { inode: number } & (
  | { kind: 'file'; mode: number; hash: string; size: number; stamp: string }
  | { kind: 'folder'; mode: number }
  | { kind: 'link'; target: string }
  /** It is there, but no copy is kept. */
  | { kind: 'uncovered'; why: Uncovered; stamp: string }
);

export interface Listing {
  at: number;
  /** By path from the root. */
  items: [string, Item][];
}

const stampOf = (stats: Stats) => (stats.isDirectory() ? '' : `${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`);

const uncovered = (why: Uncovered, stats: Stats): Item => ({
  kind: 'uncovered',
  why,
  stamp: stampOf(stats),
  inode: stats.ino,
});

export const statsOf = (path: string): Stats | undefined => attempt(() => lstatSync(path, { throwIfNoEntry: false }));

/** A command may swap the file for a link or a pipe at any moment. */
function contentOf(path: string): Buffer {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return readFileSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** What is at `path`. A file's content goes into the store. */
export function itemAt(path: string, stats: Stats, store: CheckpointStore): Item {
  const { ino: inode, size } = stats;
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return { kind: 'folder', mode, inode };
  const target = stats.isSymbolicLink() && attempt(() => readlinkSync(path));
  if (target) return { kind: 'link', target, inode };
  if (size > MAX_FILE_BYTES) return uncovered('too large', stats);
  const bytes = stats.isFile() && attempt(() => contentOf(path));
  if (!bytes) return uncovered('unreadable', stats);
  return { kind: 'file', mode, hash: store.save(bytes), size, stamp: stampOf(stats), inode };
}

/** The rules of each ignore file with the folder that they start from, the deepest first. */
type Rules = readonly { base: string; rules: Ignore }[];

function isIgnored(all: Rules, path: string): boolean {
  for (const { base, rules } of all) {
    const { ignored, unignored } = rules.test(path.slice(base.length).replace(/^\//, ''));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** By ignore file. A matcher remembers its verdicts, which are half of a scan's work. */
const matchers = new Map<string, { text: string; rules: Ignore }>();

async function rulesIn(base: string, name = '.gitignore'): Promise<Rules> {
  const file = join(base, name);
  const text = attempt(() => {
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= MAX_FILE_BYTES && cleanText(readFileSync(file));
  });
  if (!text) return [];
  const { default: ignore } = await import('ignore');
  const known = matchers.get(file);
  const rules = known?.text === text ? known.rules : ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
  matchers.set(file, { text, rules });
  return [{ base, rules }];
}

/** A working directory that its repository ignores is still where the work is, so then none of these apply. */
async function rulesAbove(root: string): Promise<Rules> {
  const top = topOf(root);
  if (!top) return [];
  const folders = ancestorsOf(root).filter((folder) => folder !== root && isInside(top, folder));
  const rules = await Promise.all([...folders.map((folder) => rulesIn(folder)), rulesIn(top, '.git/info/exclude')]);
  return root !== top && isIgnored(rules.flat(), `${root}/`) ? [] : rules.flat();
}

interface ScanOptions {
  /** The last listing, whose hashes hold for files that have not changed. */
  last?: Listing;
  /** Set for the listing that ends a turn, in which `last` settles what is covered, whatever `.gitignore` now says. */
  endsTurn?: boolean;
  /** A folder to pass over. */
  hidden: string;
  signal?: AbortSignal;
}

/** Every path that is covered, or that is the top of something that is not. Reads no file but ignore files. */
async function* walk(root: string, options: ScanOptions, known: ReadonlyMap<string, Item>) {
  const { endsTurn, hidden } = options;
  const folders = [{ folder: '', above: await rulesAbove(root) }];
  for (let next; (next = folders.pop()); ) {
    const { folder, above } = next;
    const rules = [...(await rulesIn(join(root, folder))), ...above];
    for (const name of attempt(() => readdirSync(join(root, folder))) ?? []) {
      const path = folder ? `${folder}/${name}` : name;
      const full = join(root, path);
      const stats = statsOf(full);
      if (!stats) continue;
      const before = endsTurn ? known.get(path) : undefined;
      const ignored = before
        ? before.kind === 'uncovered' && before.why === 'ignored'
        : NEVER_COVERED.has(name) || full === hidden || isIgnored(rules, stats.isDirectory() ? `${full}/` : full);
      const entry = { path, stats, why: ignored ? ('ignored' as Uncovered) : undefined };
      yield entry;
      if (!entry.why && stats.isDirectory()) folders.push({ folder: path, above: rules });
    }
  }
}

const tooLarge = (what: string) =>
  new LonghaulError('too_large', `This folder holds over ${what}. List what need not be restored in a .gitignore.`);

export async function scan(root: string, store: CheckpointStore, options: ScanOptions): Promise<Listing> {
  const { last = { at: 0, items: [] }, endsTurn, signal } = options;
  const at = Date.now();
  const known = new Map(last.items);
  const coveredInodes = new Set(last.items.flatMap(([, item]) => (item.kind === 'uncovered' ? [] : item.inode)));
  let sliceEnd = at + SLICE_MS;
  const makeWay = async () => {
    await setImmediate();
    signal?.throwIfAborted();
    sliceEnd = Date.now() + SLICE_MS;
  };

  // Measured before anything is copied, so that a folder past the limits is refused quickly.
  const entries = [];
  let bytes = 0;
  for await (const entry of walk(root, options, known)) {
    const { path, stats } = entry;
    // Older than the turn, yet new to the listing: it came from where no copy is kept, so it must not pass for created.
    const isOld = stats.birthtimeMs > 0 && stats.birthtimeMs < last.at - TICK_MS;
    if (endsTurn && isOld && !known.has(path) && !coveredInodes.has(stats.ino)) entry.why ??= 'moved in';
    if (!entry.why && stats.isFile() && stats.size <= MAX_FILE_BYTES) bytes += stats.size;
    if (entries.push(entry) > MAX_ITEMS) throw tooLarge(`${MAX_ITEMS.toLocaleString('en')} files`);
    if (bytes > MAX_TREE_BYTES) throw tooLarge(`${MAX_TREE_BYTES / MB} MB`);
    if (Date.now() > sliceEnd) await makeWay();
  }

  const items: Listing['items'] = [];
  for (const { path, stats, why } of entries) {
    const old = known.get(path);
    const same = old?.kind === 'file' && old.stamp === stampOf(stats) && stats.ctimeMs < last.at - COARSEST_TIME_MS;
    items.push([path, why ? uncovered(why, stats) : same ? old : itemAt(join(root, path), stats, store)]);
    if (Date.now() > sliceEnd) await makeWay();
  }
  return { at, items };
}

export function isSame(a: Item | undefined, b: Item | undefined): boolean {
  if (a?.kind === 'file' && b?.kind === 'file') return a.hash === b.hash && a.mode === b.mode;
  if (a?.kind === 'folder' && b?.kind === 'folder') return a.mode === b.mode;
  if (a?.kind === 'link' && b?.kind === 'link') return a.target === b.target;
  if (a?.kind === 'uncovered' && b?.kind === 'uncovered') return a.stamp === b.stamp;
  return a === b;
}
