// Puts changed paths back, each only if it still is as the turn left it.
import { chmod, mkdir, rm, rmdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { byCodeUnit, codeOf, messageOf } from '../../core/index.js';
import { writeAtomically } from '../atomic-write.js';
import { realPathOf } from '../paths.js';
import { type Item, isSame, itemAt, type Listing, statsOf } from './checkpoint-scan.js';
import type { CheckpointStore } from './checkpoint-store.js';

export interface Change {
  path: string;
  before?: Item;
  after?: Item;
  /** It changed after the turn's process had died, so perhaps at the user's hand. */
  late?: boolean;
}

export type Undone = { path: string } & ({ did: 'restored' | 'removed' } | { did: 'left'; why: string });

const CHANGED_SINCE = 'changed since the turn';

const UNCOVERED = {
  ignored: 'ignored, so no copy was kept',
  'too large': 'too large to keep a copy of',
  unreadable: 'could not be read',
  'moved in': 'moved here from where no copy is kept',
};

/** In order of path, so a folder comes before what is in it. Ignored things that are new, such as a build, are no change. */
export function changesBetween(first: Listing, second: Listing): Change[] {
  const [before, after] = [new Map(first.items), new Map(second.items)];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((path) => ({ path, before: before.get(path), after: after.get(path) }))
    .filter(({ before, after }) => !isSame(before, after))
    .filter(({ before, after }) => before || after?.kind !== 'uncovered' || after.why !== 'ignored')
    .sort((a, b) => byCodeUnit(a.path, b.path));
}

/** A link among the folders above would lead the write somewhere else. */
const isReachable = (full: string) => realPathOf(dirname(full)) === dirname(full);

export function currentItem(full: string, store: CheckpointStore): Item | undefined {
  const stats = isReachable(full) ? statsOf(full) : undefined;
  return stats && itemAt(full, stats, store);
}

/** Why the change must stay, if it must. */
function obstacleTo({ before, after, late }: Change, now: Item | undefined): string | undefined {
  const unsaved = before ?? after;
  if (unsaved?.kind === 'uncovered') return UNCOVERED[unsaved.why];
  return late || !isSame(now, after) ? CHANGED_SINCE : undefined;
}

async function put(full: string, item: Item, bytes: Buffer | undefined): Promise<void> {
  if (!isReachable(full)) throw new Error('a folder above it is now a link');
  await mkdir(item.kind === 'folder' ? full : dirname(full), { recursive: true });
  if (item.kind === 'link') await symlink(item.target, full);
  if (bytes) await writeAtomically(full, bytes);
  if ('mode' in item) await chmod(full, item.mode);
}

/** What is overwritten or removed is first copied into `rescue`, in case the user changed it while the turn ran. */
export async function restore(
  root: string,
  store: CheckpointStore,
  changes: readonly Change[],
  rescue: string,
): Promise<Undone[]> {
  const undone: Undone[] = [];
  const toPut: (() => Promise<void>)[] = [];
  const leave = (path: string, why: string) => void undone.push({ path, did: 'left', why });

  for (const change of changes.toReversed()) {
    const { path, before } = change;
    const full = join(root, path);
    const now = currentItem(full, store);
    if (isSame(now, before)) continue;
    const bytes = before?.kind === 'file' ? await store.load(before.hash) : undefined;
    const why = obstacleTo(change, now) ?? (before?.kind === 'file' && !bytes ? 'its copy is lost' : undefined);
    if (why) {
      leave(path, why);
      continue;
    }
    const shown = (before ?? now)?.kind === 'folder' ? `${path}/` : path;
    try {
      if (now?.kind === 'file') await keepCopy(join(rescue, path), await store.load(now.hash));
      if (now && (now.kind !== before?.kind || now.kind === 'link')) await (now.kind === 'folder' ? rmdir : rm)(full);
    } catch (error) {
      leave(shown, codeOf(error) === 'ENOTEMPTY' ? 'holds other files' : messageOf(error));
      continue;
    }
    if (!before) undone.push({ path: shown, did: 'removed' });
    else
      toPut.push(() =>
        put(full, before, bytes).then(
          () => void undone.push({ path: shown, did: 'restored' }),
          (error: unknown) => leave(shown, messageOf(error)),
        ),
      );
  }
  for (const step of toPut.toReversed()) await step();
  return undone.sort((a, b) => byCodeUnit(a.path, b.path));
}

async function keepCopy(path: string, bytes: Buffer | undefined): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  if (bytes) await writeFile(path, bytes);
}
