// A check cannot be passed by changing the check. This module loads only for a turn whose check is a command.
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Workspace, writeAtomically } from '../../workspace/index.js';
import { progressOf, type Turn } from '../turn.js';
import { type Baseline, type Edit, editsSince, takeBaseline } from './baseline.js';
import { type Judgement, runCommandCheck } from './run-command.js';
import { swapMarkerPath } from './store.js';
import { swapBack, swapIn } from './swap.js';
import { VersionStore } from './versions.js';

export { fingerprintSources } from './listing.js';

const NOT_RESTORABLE: Judgement = {
  passed: false,
  feedback:
    'They could not be put back: one is over 16 MB, has become a folder or lies behind a link, or its copy is gone.',
};

/** The files that a stopped turn has changed, each with its entry in the baseline if it has one. */
type Touched = [path: string, entries: Baseline][];

const touchedListPath = ({ check }: Pick<Turn, 'check'>) => join(check.folder, 'touched.json');

async function loadBaseline(turn: Pick<Turn, 'conversation' | 'services'>): Promise<Baseline | undefined> {
  const { baseline: blob } = progressOf(turn);
  return blob
    ? (JSON.parse(await turn.services.journal.getBlob(turn.conversation.info.id, blob)) as Baseline)
    : undefined;
}

/** Saves which files a stopping turn has changed, so that the user's later changes are not mistaken for the turn's. */
export async function saveTouchedFiles(
  turn: Pick<Turn, 'conversation' | 'services' | 'check'>,
  { root }: Workspace,
  line: string,
): Promise<void> {
  const baseline = await loadBaseline(turn);
  if (!baseline?.length) return;
  const before = new Map(baseline);
  const now = new Map(await takeBaseline(line, root, new VersionStore(turn.check.folder)));
  const touched: Touched = [...new Set([...before.keys(), ...now.keys()])]
    .filter((path) => (before.get(path) ?? null) !== (now.get(path) ?? null))
    .map((path) => [path, before.has(path) ? [[path, before.get(path) ?? null]] : []]);
  await writeAtomically(touchedListPath(turn), JSON.stringify(touched));
}

/**
 * Records the files as they are now, except that those which the turn changed before it stopped keep their earlier
 * versions. After a crash, the whole earlier baseline stays.
 */
export async function recordBaseline(
  turn: Pick<Turn, 'conversation' | 'runScope' | 'check' | 'services'>,
  { root }: Workspace,
  line: string,
): Promise<void> {
  const {
    conversation,
    runScope,
    check: { folder: checkFolder },
    services: { journal },
  } = turn;
  const noted = await readFile(touchedListPath(turn), 'utf8').catch(() => undefined);
  if (progressOf(turn).baseline && !noted) return;
  const touched = new Map(JSON.parse(noted ?? '[]') as Touched);
  const now = await runScope.oneAtATime(() => takeBaseline(line, root, new VersionStore(checkFolder)));
  const baseline = [...now.filter(([path]) => !touched.has(path)), ...[...touched.values()].flat()];
  const blob = await journal.putBlob(conversation.info.id, JSON.stringify(baseline));
  await conversation.record({ type: 'baseline_taken', blob });
  await rm(touchedListPath(turn), { force: true });
}

async function runWithoutEdits(
  turn: Turn,
  workspace: Workspace,
  line: string,
  edits: readonly Edit[],
): Promise<Judgement> {
  const {
    conversation,
    check: { folder: checkFolder },
  } = turn;
  const [store, marker] = [new VersionStore(checkFolder), swapMarkerPath(checkFolder, workspace.root)];
  try {
    await writeFile(marker, conversation.info.id);
    if (!(await swapIn(workspace.root, edits, store))) return NOT_RESTORABLE;
    turn.services.crashPoint('check-files-swapped');
    // make does not notice that a Makefile has changed, and would reuse what the edited Makefile built.
    const rebuilds = edits.some(({ path }) => /akefile$|\.mk$/.test(path));
    return await runCommandCheck(turn, workspace, line, rebuilds ? 'export MAKEFLAGS=-B\n' : '');
  } finally {
    for (const message of await swapBack(store, false)) await conversation.record({ type: 'warned', message });
    await rm(marker, { force: true });
  }
}

/**
 * Call this after the check has passed. It runs the check again without the turn's edits to the check's files. If that
 * fails, it returns the edited paths and the check's output.
 */
export async function findEditsNeededToPass(
  turn: Turn,
  workspace: Workspace,
  line: string,
): Promise<{ paths: string[]; feedback: string } | undefined> {
  const {
    runScope,
    signal,
    check: { folder: checkFolder },
  } = turn;
  const baseline = await loadBaseline(turn);
  if (!baseline) return undefined;
  // No other agent of the run may write or swap a file meanwhile.
  return runScope.oneAtATime(async () => {
    const { edits, newTests } = await editsSince(baseline, line, workspace.root, new VersionStore(checkFolder));
    if (edits.length === 0) return undefined;
    let verdict = await runWithoutEdits(turn, workspace, line, edits);
    if (!verdict.passed && newTests.length && !signal.aborted) {
      const additions = newTests.map((path) => ({ path, original: undefined }));
      verdict = await runWithoutEdits(turn, workspace, line, [...edits, ...additions]);
    }
    return verdict.passed ? undefined : { paths: edits.map(({ path }) => path), feedback: verdict.feedback ?? '' };
  });
}
