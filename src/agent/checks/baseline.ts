// A check's files as they were when the turn began, and what the turn has changed of them.
import { basename, dirname, join, relative } from 'node:path';
import { attempt } from '../../core/index.js';
import { isInside, realPathOf } from '../../workspace/index.js';
import { isConfiguration, isTest, isTestCode, mayHoldUnitTests } from './file-names.js';
import { testsAndConfigurationIn } from './listing.js';
import { mergeFor } from './mixed-files.js';
import { filesNamedBy, onlyInspects } from './named-files.js';
import { holdsRustTests } from './rust-tests.js';
import { isLink, kindOf, type Version, type VersionId, type VersionStore, versionAt, versionOf } from './versions.js';

/** Each file's path and version. Null is a script that the check runs, and that did not exist. */
export type Baseline = [path: string, version: VersionId | null][];

/** A file that differs, with the version to run the check on. That is unset where the file must be absent. */
export interface Edit {
  path: string;
  original: Version | undefined;
}

/** A compiled test holds the code under test too, and is built again from its source. */
const PROGRAM_MAGIC = /^(7f454c46|cffaedfe|cafebabe)/;
/** With one of these, a new test can keep the others from running or from failing. */
const OVERRULES_OTHERS =
  /\b(it|test|describe|context)\.only\b|\bf(it|describe)\(|\bfunc TestMain\(|\b(process\.(exit|reallyExit|exitCode)|os\._exit|os\.Exit|pytest\.exit)\b/;

const isCompiled = ({ bytes }: Version) => PROGRAM_MAGIC.test(bytes?.toString('hex', 0, 4) ?? '');

/** Saves the files in `store`. */
export async function takeBaseline(line: string, root: string, store: VersionStore): Promise<Baseline> {
  if (onlyInspects(line)) return [];
  const targets = (path: string) => [path, relative(root, realPathOf(join(root, path)))];
  const named = new Set(filesNamedBy(line, root).flatMap(targets));
  const baseline: Baseline = [];
  await store.create();
  for (const path of new Set([...named, ...(await testsAndConfigurationIn(root))])) {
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

/** The version to run the check on: `before`, or of a file that is only in part the check's, that part of it. */
function asItWas(path: string, before: Version | undefined, now: Version | undefined): Version | undefined {
  const merge = mergeFor(path, !before);
  if (!merge || !now?.bytes || isLink(now.id) || (before && (!before.bytes || isLink(before.id)))) return before;
  const text = now.bytes.toString();
  const merged = attempt(() => merge(before?.bytes?.toString() ?? '', text));
  if (merged === undefined) return before;
  return merged === text ? now : versionOf(Buffer.from(merged), kindOf(now.id));
}

/** `newTests` are not edits, but they may lean on one, as on a helper that has grown. */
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
  for (const path of new Set([...known.keys(), ...(await testsAndConfigurationIn(root))])) {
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
    const original = asItWas(path, id ? await store.load(id) : undefined, now);
    if (original?.id !== now?.id) edits.push({ path, original });
  }
  return { edits, newTests };
}
