// A check cannot be passed by changing the check. This module loads only for a turn whose check is a command.
import type { Workspace } from '../../workspace/index.js';
import { progressOf, type Turn } from '../turn.js';
import { type Baseline, type Edit, editsSince, takeBaseline } from './baseline.js';
import { type Judgement, runCommandCheck } from './run-command.js';
import { swapBack, swapIn } from './swap.js';
import { VersionStore } from './versions.js';

export { fingerprintOf } from './listing.js';

const NOT_RESTORABLE: Judgement = {
  passed: false,
  feedback:
    'They could not be put back: one is over 16 MB, has become a folder or lies behind a link, or its copy is gone.',
};

export async function recordBaseline(turn: Turn, { root }: Workspace, line: string): Promise<void> {
  const { conversation, journal, tree, checkFolder } = turn;
  const baseline = await tree.oneAtATime(() => takeBaseline(line, root, new VersionStore(checkFolder)));
  const blob = await journal.putBlob(conversation.info.id, JSON.stringify(baseline));
  await conversation.record({ type: 'baseline_taken', blob });
}

async function restoreSwappedFiles({ conversation, checkFolder }: Turn): Promise<void> {
  for (const message of await swapBack(new VersionStore(checkFolder), false))
    await conversation.record({ type: 'warned', message });
}

async function runWithout(turn: Turn, workspace: Workspace, line: string, edits: readonly Edit[]): Promise<Judgement> {
  try {
    if (!(await swapIn(workspace.root, edits, new VersionStore(turn.checkFolder)))) return NOT_RESTORABLE;
    turn.crashPoint('check-files-swapped');
    return await runCommandCheck(turn, workspace, line);
  } finally {
    await restoreSwappedFiles(turn);
  }
}

/** For a check that has just passed: the edits to its files, and its output without them, if it then fails. */
export async function editsThatThePassNeeds(
  turn: Turn,
  workspace: Workspace,
  line: string,
): Promise<{ paths: string[]; feedback: string } | undefined> {
  const { conversation, journal, tree, signal, checkFolder } = turn;
  const { baseline: blob } = progressOf(turn);
  if (!blob) return undefined;
  const baseline = JSON.parse(await journal.getBlob(conversation.info.id, blob)) as Baseline;
  // No other agent of the run may write a file, or swap one, in between.
  return tree.oneAtATime(async () => {
    const { edits, newTests } = await editsSince(baseline, line, workspace.root, new VersionStore(checkFolder));
    if (edits.length === 0) return undefined;
    let verdict = await runWithout(turn, workspace, line, edits);
    if (!verdict.passed && newTests.length && !signal.aborted) {
      const additions = newTests.map((path) => ({ path, original: undefined }));
      verdict = await runWithout(turn, workspace, line, [...edits, ...additions]);
    }
    return verdict.passed ? undefined : { paths: edits.map(({ path }) => path), feedback: verdict.feedback ?? '' };
  });
}
