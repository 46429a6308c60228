// A command that grades finished work follows the same rule as a check: changing its own files cannot make it pass.
import { basename } from 'node:path';
import { type Baseline, editsSince, takeBaseline } from './baseline.js';
import { isConfiguration, isTest, mayHoldUnitTests } from './file-names.js';
import { listTestsAndConfiguration } from './listing.js';
import { swapBack, swapIn } from './swap.js';
import { VersionStore } from './versions.js';

const isCheckFile = (path: string) =>
  isTest(path) || mayHoldUnitTests(path) || /^(check|verify|grade)[._-]/.test(basename(path));

/**
 * Call this after the command has passed in `root`. If it passes only because tests or configuration differ from those
 * in `start`, returns their paths. A grader often runs the very program that was asked for, so other scripts are not
 * guarded.
 */
export async function findEditsNeededForGrade(
  line: string,
  folders: { start: string; root: string; scratch: string },
  passes: () => Promise<boolean>,
): Promise<string[]> {
  const { start, root, scratch } = folders;
  const store = new VersionStore(scratch);
  const existing = (await takeBaseline(line, start, store)).filter(([, version]) => version);
  // Pytest treats any file that it is given as a test, whatever its name.
  const isGivenToPytest = (path: string) => /\bpytest\b/.test(line) && path.endsWith('.py') && !isConfiguration(path);
  const checks = (path: string) => isCheckFile(path) || isGivenToPytest(path);
  if (!existing.some(([path]) => checks(path))) return [];
  const guarded = existing.filter(([path]) => checks(path) || isConfiguration(path));
  // A new conftest.py can decide the result of such a file too, so it is marked as one that must be absent.
  const added: Baseline = (await listTestsAndConfiguration(root))
    .filter((path) => basename(path) === 'conftest.py' && !guarded.some(([known]) => known === path))
    .map((path) => [path, null]);
  const { edits } = await editsSince([...guarded, ...added], line, root, store);
  if (edits.length === 0) return [];
  try {
    return (await swapIn(root, edits, store)) && (await passes()) ? [] : edits.map(({ path }) => path);
  } finally {
    await swapBack(store, false);
  }
}
