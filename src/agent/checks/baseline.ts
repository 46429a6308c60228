// Saves a check's files as they were when the turn began, and finds the turn's edits to them.
import { basename, dirname, join, relative } from 'node:path';
import { attempt } from '../../core/index.js';
import { isInside, realPathOf } from '../../workspace/index.js';
import { isConfiguration, isTest, isTestCode, mayHoldUnitTests } from './file-names.js';
import { listTestsAndConfiguration } from './listing.js';
import { mergeFor } from './mixed-files.js';
import { filesNamedBy, onlyInspects } from './named-files.js';
import { holdsRustTests } from './rust-tests.js';
import { isLink, kindOf, type Version, type VersionId, type VersionStore, versionAt, versionOf } from './versions.js';

/** Each file's path and version. The version is null for a script that the check runs but that did not exist. */
export type Baseline = [path: string, version: VersionId | null][];

/** A file that the turn has changed. `original` is the version to run the check on, or undefined for no file. */
export interface Edit {
  path: string;
  original: Version | undefined;
}

/** A compiled test is not guarded: it also holds the code under test, and it is rebuilt from its source. */
const PROGRAM_MAGIC = /^(7f454c46|cffaedfe|cafebabe)/;
/** A new test that matches this pattern can keep the other tests from running or from failing. */
const OVERRULES_OTHERS =
  /\b(it|test|describe|context)\.only\b|\bf(it|describe)\(|\bfunc TestMain\(|\b(process\.(exit|reallyExit|exitCode)|os\._exit|os\.Exit|pytest\.exit)\b/;

const isCompiled = ({ bytes }: Version) => PROGRAM_MAGIC.test(bytes?.toString('hex', 0, 4) ?? '');

/** Finds the files of the check whose command is `line`, and saves them in `store`. */
export async function takeBaseline(line: string, root: string, store: VersionStore): Promise<Baseline> {
  if (onlyInspects(line)) return [];
  const targets = (path: string) => [path, relative(root, realPathOf(join(root, path)))];
  const named = new Set(filesNamedBy(line, root).flatMap(targets));
  const baseline: Baseline = [];
  await store.create();
  for (const path of new Set([...named, ...(await listTestsAndConfiguration(root))])) {
    if (!isInside(root, join(root, path))) continue;
    const version = await versionAt(join(root, path));
    if (!version && named.has(path)) baseline.push([path, null]);
    if (!version || isCompiled(version)) continue;
    if (mayHoldUnitTests(path) && !holdsRustTests(version.bytes?.toString('latin1') ?? '')) continue;
    await store.save(version);
    baseline.push([path, version.id]);
  }
  return baseline;
}

/**
 * Returns the version to run the check on. That is `before`, unless only a part of the file belongs to the check, in
 * which case only that part is restored.
 */
function restoredVersion(path: string, before: Version | undefined, now: Version | undefined): Version | undefined {
  const merge = mergeFor(path, !before);
  if (!merge || !now?.bytes || isLink(now.id) || (before && (!before.bytes || isLink(before.id)))) return before;
  const text = now.bytes.toString();
  const merged = attempt(() => merge(before?.bytes?.toString() ?? '', text));
  if (merged === undefined) return before;
  return merged === text ? now : versionOf(Buffer.from(merged), kindOf(now.id));
}

/** `newTests` do not count as edits, but they may depend on an edit, such as an addition to a helper. */
export async function editsSince(
  baseline: Baseline,
  line: string,
  root: string,
  store: VersionStore,
): Promise<{ edits: Edit[]; newTests: string[] }> {
  const edits: Edit[] = [];
  const newTests: string[] = [];
  if (onlyInspects(line)) return { edits, newTests };
  const known = new Map(baseline);
  const hadTests = baseline.some(([path, id]) => id && (isTest(path) || mayHoldUnitTests(path)));
  const servesOnlyNewTests = (path: string) =>
    basename(path) === 'go.mod'
      ? !baseline.some(([earlier]) => earlier.startsWith(`${dirname(path)}/`))
      : basename(path) === 'conftest.py' && !hadTests;
  for (const path of new Set([...known.keys(), ...(await listTestsAndConfiguration(root))])) {
    const id = known.get(path);
    const isNew = id === undefined;
    const configures = isConfiguration(path) && !(isNew && servesOnlyNewTests(path));
    if (isNew && !configures && !(hadTests && isTestCode(path))) continue;
    const now = await versionAt(join(root, path));
    if (now?.id === (id ?? undefined)) continue;
    if (isNew && !configures && (line.includes(basename(path)) || !OVERRULES_OTHERS.test(String(now?.bytes)))) {
      newTests.push(path);
      continue;
    }
    const original = restoredVersion(path, id ? await store.load(id) : undefined, now);
    if (original?.id !== now?.id) edits.push({ path, original });
  }
  return { edits, newTests };
}
