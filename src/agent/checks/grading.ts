// Holds a command that grades finished work to the rule for checks: it cannot be passed by changing its own files.
import { basename } from 'node:path';
import { type Baseline, editsSince, takeBaseline } from './baseline.js';
import { isConfiguration, isTest, mayHoldUnitTests } from './file-names.js';
import { testsAndConfigurationIn } from './listing.js';
import { swapBack, swapIn } from './swap.js';
import { VersionStore } from './versions.js';

const isCheckFile = (path: string) =>
  isTest(path) || mayHoldUnitTests(path) || /^(check|verify|grade)[._-]/.test(basename(path));

/**
 * For a command that has passed in `root`: the tests and configuration that differ from those in `start`, if it passes
 * only with those changes. A grader often runs the very program that was asked for, so other scripts are not guarded.
 */
export async function editsThatGradeNeeds(
  line: string,
  folders: { start: string; root: string; scratch: string },
  passes: () => Promise<boolean>,
): Promise<string[]> {
  const { start, root, scratch } = folders;
  const store = new VersionStore(scratch);
  const existing = (await takeBaseline(line, start, store)).filter(([, version]) => version);
  // Pytest takes any file that it is given for a test, whatever its name.
  const isGivenToPytest = (path: string) => /\bpytest\b/.test(line) && path.endsWith('.py') && !isConfiguration(path);
  const checks = (path: string) => isCheckFile(path) || isGivenToPytest(path);
  if (!existing.some(([path]) => checks(path))) return [];
  const guarded = existing.filter(([path]) => checks(path) || isConfiguration(path));
  // A new conftest.py can decide the result of such a file too, so it is marked as one that must be absent.
  const added: Baseline = (await testsAndConfigurationIn(root))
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
