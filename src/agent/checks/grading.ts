// Holds a command that grades finished work to the rule for checks: it cannot be passed by changing its own files.
import { basename } from 'node:path';
import { editsSince, takeBaseline } from './baseline.js';
import { isConfiguration, isTest, mayHoldUnitTests } from './file-names.js';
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
  if (!existing.some(([path]) => isCheckFile(path))) return [];
  const baseline = existing.filter(([path]) => isCheckFile(path) || isConfiguration(path));
  const { edits } = await editsSince(baseline, line, root, store);
  if (edits.length === 0) return [];
  try {
    return (await swapIn(root, edits, store)) && (await passes()) ? [] : edits.map(({ path }) => path);
  } finally {
    await swapBack(store, false);
  }
}
