// Holds a search's changes against its winner, so that what goes live is what is measured.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { canonical, type Profile, profileFields, readDataFile, snapshotOfFile } from '../../agent/index.js';
import { cleanText, isInside, realPathOf } from '../../workspace/index.js';
import type { Subject } from '../eval/index.js';
import { bytesOf, type Change, type SearchResult } from '../search/index.js';

const textOf = (change: Change, side: 'before' | 'after') => {
  const bytes = bytesOf(change, side);
  return bytes && cleanText(bytes);
};

/** The profile at `path` as it would be read after the changes, and those of them that it does not read. */
async function profileAfter(path: string, changes: readonly Change[]): Promise<[Profile, Change[]]> {
  const own = changes.find((change) => realPathOf(change.path) === realPathOf(path));
  const folder = await mkdtemp(join(tmpdir(), 'longhaul-proposal-'));
  try {
    const draft = own ? join(folder, basename(path)) : path;
    if (own) await writeFile(draft, bytesOf(own, 'after') ?? '');
    const { profile, sources } = await snapshotOfFile({ ...(await readDataFile(draft, profileFields, 'profile')), path });
    const read = changes.filter((change) => sources.resources.some((top) => isInside(top, realPathOf(change.path))));
    const texts = new Map(read.map((change) => [textOf(change, 'before'), textOf(change, 'after')]));
    const replaced = JSON.stringify(profile, (key, value) => (key === 'content' && texts.get(value)) || value);
    return [JSON.parse(replaced), changes.filter((change) => change !== own && !read.includes(change))];
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Why the changes would not make the winner of the baseline, if they would not. */
export async function mismatchOf({ baseline, changes, profilePath }: SearchResult, winner: Subject) {
  if (baseline.model !== winner.model) return 'it runs on another model, which no file names';
  const [profile, others] = profilePath ? await profileAfter(profilePath, changes) : [winner.profile, changes];
  if (canonical(profile) !== canonical(winner.profile)) return `${profilePath} would be another profile`;
  return others.length ? `${others[0]?.path} is no part of what is measured` : undefined;
}
