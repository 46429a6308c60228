// Finds the paths that a listing covers. It reads folders and ignore files, and no other content.
import { fstatSync, readdirSync, type Stats } from 'node:fs';
import { basename, dirname } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { attempt, stateFolder } from '../../core/index.js';
import { isInside, realPathOf } from '../files/paths.js';
import { topOf } from '../files/repository.js';
import { enter, foreignPaths, holdsHome, isGitStore, OUTSIDE, type Place, worthOf } from './coverage.js';
import type { Site } from './git-index.js';
import { type Items, itemWithoutContent, MB, stampOf, statsOf, type Uncovered, uncovered } from './items.js';

/** The classes of files that each have their own limits. `spare` is what git ignores, and `git` what is in its stores. */
export type Share = 'work' | 'spare' | 'git';

const MAX_ENTRIES = { work: 100_000, spare: 20_000, home: 20_000 };
const MAX_FILE_BYTES = { work: 100 * MB, spare: 10 * MB };
/** Synchronous calls are several times faster here, so the walk makes way for the keyboard instead. */
const SLICE_MS = 15;
/** A file as young as this may change again and keep its stamp: on a disk that counts whole seconds, and on others. */
const UNSETTLED_MS = { coarse: 2000, fine: 50 };
const LOOSE_OBJECTS = /\/objects\/[0-9a-f]{2}$/;

export interface WalkOptions {
  /** The last listing's items. */
  known: Items;
  knownAt: number;
  /** Set for the walk that ends a turn, in which `known` settles what is covered, whatever `.gitignore` now says. */
  endsTurn: boolean;
  /** Whether the store still has a content of the last listing. */
  isStored: (hash: string) => boolean;
  signal?: AbortSignal;
}

export class Walk {
  /** All that was found, but for the files whose content has still to be saved. */
  readonly items: Items = new Map();
  readonly files: { path: string; stats: Stats; share: Share }[] = [];
  readonly unchangedBytes: Record<Share, number> = { work: 0, spare: 0, git: 0 };
  readonly gitStores: string[] = [];
  /** Whether some work was left out for want of room. */
  overflowed = false;
  /** Folders wait here, so that shallow ones get room before deep ones. */
  readonly #folders: { path: string; stats: Stats; outer: Place }[] = [];
  readonly #places = new Map<string, Promise<Place | undefined>>();
  readonly #room: Record<Share, number>;
  readonly #isForeign: ReturnType<typeof foreignPaths>;
  readonly #inHome: boolean;
  readonly #state: string;
  /** The files that this process's own output goes to. */
  readonly #outputs = [1, 2].flatMap((fd) => attempt(() => fstatSync(fd)) ?? []);
  #sliceEnd = Date.now() + SLICE_MS;

  constructor(
    private readonly site: Site,
    private readonly options: WalkOptions,
  ) {
    this.#inHome = holdsHome(site);
    this.#room = { work: MAX_ENTRIES[this.#inHome ? 'home' : 'work'], spare: MAX_ENTRIES.spare, git: Infinity };
    this.#isForeign = foreignPaths(site);
    this.#state = realPathOf(stateFolder(site.env));
  }

  get isDue(): boolean {
    return Date.now() > this.#sliceEnd;
  }

  async makeWay(): Promise<void> {
    await setImmediate();
    this.options.signal?.throwIfAborted();
    this.#sliceEnd = Date.now() + SLICE_MS;
  }

  /** Covers each of `paths`, and all beneath it. `tracked` stands in for what the repository's index says now. */
  async cover(paths: Iterable<string>, tracked?: ReadonlySet<string>): Promise<void> {
    for (const path of paths) {
      const place = await this.#placeIn(dirname(path));
      if (place)
        await this.#visit(
          path,
          basename(path),
          tracked ? { ...place, tracks: async (one) => tracked.has(one) } : place,
        );
      if (this.isDue) await this.makeWay();
    }
    for (const { path, stats, outer } of this.#folders) await this.#open(path, stats, outer);
    this.#folders.length = 0;
  }

  /** Undefined unless `folder` is one, and is reached through no link. */
  #placeIn(folder: string): Promise<Place | undefined> {
    const find = async () => {
      if (!statsOf(folder)?.isDirectory()) return undefined;
      if (!isInside(topOf(this.site.root) ?? this.site.root, folder) && !isInside(this.site.root, folder))
        return OUTSIDE;
      const outer = dirname(folder) === folder ? OUTSIDE : await this.#placeIn(dirname(folder));
      return outer && enter(this.site, outer, folder, attempt(() => readdirSync(folder)) ?? []);
    };
    if (!this.#places.has(folder)) this.#places.set(folder, find());
    return this.#places.get(folder) as Promise<Place | undefined>;
  }

  #leave(path: string, why: Uncovered, stats: Stats): undefined {
    this.items.set(path, uncovered(why, stats));
  }

  #wasCovered(path: string): boolean {
    return this.options.endsTurn && this.options.known.has(path);
  }

  /** Returns a promise only where it has to ask git or the ignore rules, since most files need neither. */
  #visit(path: string, name: string, place: Place, share: Share = 'work'): Promise<void> | undefined {
    const stats = statsOf(path);
    if (!stats) {
      if (name.includes('\uFFFD')) this.items.set(path, { kind: 'uncovered', why: 'odd name', stamp: '', inode: 0 });
      return;
    }
    const before = this.options.endsTurn ? this.options.known.get(path) : undefined;
    if (before?.kind === 'uncovered') return this.#leave(path, before.why, stats);
    const isOwn = path === this.#state || this.#outputs.some(({ ino, dev }) => ino === stats.ino && dev === stats.dev);
    // A lock that was put back would stop git for good.
    const isLock = share === 'git' && !this.options.endsTurn && name.endsWith('.lock');
    const why = isOwn || isLock ? 'not work' : this.#isForeign(path, name, stats.isDirectory());
    if (why) return this.#leave(path, why, stats);
    if (stats.isDirectory()) return void this.#folders.push({ path, stats, outer: place });
    const isPlain = share === 'git' || (place.zone === 'work' && !place.ignored && stats.size <= MAX_FILE_BYTES.spare);
    return isPlain ? this.#take(path, stats, share) : this.#weigh(path, stats, place);
  }

  #take(path: string, stats: Stats, share: Share): undefined {
    if (!stats.isFile()) this.items.set(path, itemWithoutContent(path, stats));
    else if (share !== 'git' && stats.size > MAX_FILE_BYTES[share]) this.#leave(path, 'too large', stats);
    else if (!this.#isUnchanged(path, stats, share)) this.files.push({ path, stats, share });
  }

  /** If it is, the last listing's item is taken over. */
  #isUnchanged(path: string, stats: Stats, share: Share): boolean {
    const { known, knownAt, isStored } = this.options;
    const old = known.get(path);
    const isSettled = stats.ctimeMs < knownAt - UNSETTLED_MS[stats.ctimeMs % 1 ? 'fine' : 'coarse'];
    if (old?.kind !== 'file' || !isSettled || old.stamp !== stampOf(stats) || !isStored(old.hash)) return false;
    this.items.set(path, old);
    this.unchangedBytes[share] += stats.size;
    return true;
  }

  async #weigh(path: string, stats: Stats, place: Place): Promise<void> {
    const worth = this.#wasCovered(path) ? 'work' : await worthOf(place, path, false);
    if (worth === 'disposable') this.#leave(path, worth, stats);
    else this.#take(path, stats, worth);
  }

  async #open(folder: string, stats: Stats, outer: Place): Promise<void> {
    const wasCovered = this.#wasCovered(folder);
    const names = attempt(() => readdirSync(folder));
    if (!names && !wasCovered) return this.#leave(folder, 'unreadable', stats);
    const place = await enter(this.site, outer, folder, names ?? []);
    const worth = await worthOf(place, folder, true);
    if (worth === 'disposable' && !wasCovered) return this.#leave(folder, worth, stats);

    const share = place.zone === 'git' ? 'git' : worth === 'work' ? 'work' : 'spare';
    // A git store is covered whole or not at all. Only in a home folder does it take room from the rest.
    const payer = this.#inHome ? 'work' : share;
    if (!wasCovered) {
      const isNeeded = outer.zone === 'git' || isInside(folder, this.site.root);
      if (!isNeeded && (names?.length ?? 0) > this.#room[payer]) {
        this.overflowed ||= share === 'work';
        return this.#leave(folder, 'no room', stats);
      }
      this.#room[payer] -= names?.length ?? 0;
    }
    this.items.set(folder, itemWithoutContent(folder, stats));
    if (isGitStore(folder, names ?? [])) this.gitStores.push(folder);
    await this.#list(folder, names ?? [], place, share);
  }

  async #list(folder: string, names: readonly string[], place: Place, share: Share): Promise<void> {
    const { known, endsTurn, isStored } = this.options;
    // An object's name is its content, so the copy that is already kept holds without a look at the file.
    const trustsNames = share === 'git' && !endsTurn && LOOSE_OBJECTS.test(folder);
    const prefix = folder.endsWith('/') ? folder : `${folder}/`;
    for (const name of names) {
      const path = prefix + name;
      const old = trustsNames ? known.get(path) : undefined;
      if (old?.kind === 'file' && isStored(old.hash)) this.items.set(path, old);
      else {
        const asking = this.#visit(path, name, place, share);
        if (asking) await asking;
      }
      if (this.isDue) await this.makeWay();
    }
  }
}
