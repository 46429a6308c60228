// A record of the protected paths that no mount covers, as they were before commands ran.
import { readFileSync, readlinkSync, type Stats } from 'node:fs';
import { attempt, hashOf } from '../../core/index.js';
import { filesAt, firstLinkIn, MAX_READ_BYTES, statsOf } from './entries.js';
import { type Entry, runningEntriesIn } from './git-config.js';
import { isMounted, type Mount } from './mounts.js';
import type { Protection } from './protection.js';

export interface Saved {
  /** Changes whenever the file does. */
  stamp: string;
  mode: number;
  isLink: boolean;
  /** In base64, and for a link its target. Unset for a file that is too large to keep. */
  content: string | undefined;
}

/** It is plain JSON, so that another process can use it if this one is killed. */
export interface Baseline {
  paths: string[];
  mounts: Mount[];
  files: Record<string, Saved>;
  configs: Record<string, Entry[]>;
  /** Digests of the files as they were before git changed them, which a stash may bring back. */
  earlier: string[];
  /** Whether every folder was searched. If not, what is found later in a nested one may be old. */
  isComplete: boolean;
  /** The commits that were the user's before any command ran. */
  commits: string;
}

export const stampOf = ({ ino, ctimeMs, size }: Stats): string => `${ino}:${ctimeMs}:${size}`;

export function save(path: string, stats: Stats): Saved {
  const isLink = stats.isSymbolicLink();
  const isKept = isLink || (stats.isFile() && stats.size <= MAX_READ_BYTES);
  const bytes = isKept ? attempt(() => (isLink ? readlinkSync(path, 'buffer') : readFileSync(path))) : undefined;
  return { stamp: stampOf(stats), mode: stats.mode & 0o7777, isLink, content: bytes?.toString('base64') };
}

/** The files and links at `paths` that commands can change. A link on the way to a path stands for that path. */
export function exposedFiles(
  paths: readonly string[],
  mounts: readonly Mount[],
  protection: Protection,
): Map<string, Stats> {
  const unmounted = [...new Set(paths)].filter((path) => !isMounted(mounts, path));
  const present = unmounted.map((path) => firstLinkIn(path) ?? path).filter(statsOf);
  return new Map(present.filter((path) => protection.isWritable(path) && !isMounted(mounts, path)).flatMap(filesAt));
}

export async function takeBaseline(protection: Protection, mounts: Mount[], earlier: string[]): Promise<Baseline> {
  const [commits, { paths, configs, isComplete }] = await Promise.all([protection.commits(), protection.targets()]);
  const files = [...exposedFiles(paths, mounts, protection)].map(([path, stats]) => [path, save(path, stats)] as const);
  const entries = configs.filter(statsOf).map((path) => [path, runningEntriesIn(path, protection.env)] as const);
  return {
    paths,
    mounts,
    files: Object.fromEntries(files),
    configs: Object.fromEntries(entries),
    earlier,
    isComplete,
    commits,
  };
}

export const versionOf = (path: string, { content }: Saved): string => hashOf(`${path}\0${content}`);

/** Prepares for a command that runs without the work tree's mounts. */
export function exposeWorkTree(baseline: Baseline): void {
  for (const { path } of baseline.mounts.filter(({ inWorkTree }) => inWorkTree))
    for (const [file, stats] of filesAt(path)) baseline.files[file] = save(file, stats);
  baseline.mounts = baseline.mounts.filter(({ inWorkTree }) => !inWorkTree);
  const versions = Object.entries(baseline.files).map(([path, saved]) => versionOf(path, saved));
  baseline.earlier = [...new Set([...baseline.earlier, ...versions])];
}
