// A check cannot be passed by changing the check. This module loads only for a turn whose check is a command.
import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Workspace, writeAtomically } from '../../workspace/index.js';
import { progressOf, type Turn } from '../turn.js';
import { type Baseline, type Edit, editsSince, takeBaseline } from './baseline.js';
import { type Judgement, runCommandCheck } from './run-command.js';
import { swapMarkerOf } from './store.js';
import { swapBack, swapIn } from './swap.js';
import { VersionStore } from './versions.js';

export { fingerprintOf } from './listing.js';

const NOT_RESTORABLE: Judgement = {
  passed: false,
  feedback:
    'They could not be put back: one is over 16 MB, has become a folder or lies behind a link, or its copy is gone.',
};

/** While a turn is stopped: each file that it has changed, with its entry in the baseline if it has one. */
type Touched = [path: string, entries: Baseline][];

const touchedIn = ({ check }: Pick<Turn, 'check'>) => join(check.folder, 'touched.json');

async function baselineOf(turn: Pick<Turn, 'conversation' | 'services'>): Promise<Baseline | undefined> {
  const { baseline: blob } = progressOf(turn);
  return blob
    ? (JSON.parse(await turn.services.journal.getBlob(turn.conversation.info.id, blob)) as Baseline)
    : undefined;
}

/** Notes what a turn that stops for now has changed, so that the user's later changes are not taken for its own. */
export async function noteTouchedFiles(
  turn: Pick<Turn, 'conversation' | 'services' | 'check'>,
  { root }: Workspace,
  line: string,
): Promise<void> {
  const baseline = await baselineOf(turn);
  if (!baseline?.length) return;
  const before = new Map(baseline);
  const now = new Map(await takeBaseline(line, root, new VersionStore(turn.check.folder)));
  const touched: Touched = [...new Set([...before.keys(), ...now.keys()])]
    .filter((path) => (before.get(path) ?? null) !== (now.get(path) ?? null))
    .map((path) => [path, before.has(path) ? [[path, before.get(path) ?? null]] : []]);
  await writeAtomically(touchedIn(turn), JSON.stringify(touched));
}

/** Takes the files as they are, except those that the turn had changed before it stopped. After a crash, all stay. */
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
  const noted = await readFile(touchedIn(turn), 'utf8').catch(() => undefined);
  if (progressOf(turn).baseline && !noted) return;
  const touched = new Map(JSON.parse(noted ?? '[]') as Touched);
  const now = await runScope.oneAtATime(() => takeBaseline(line, root, new VersionStore(checkFolder)));
  const baseline = [...now.filter(([path]) => !touched.has(path)), ...[...touched.values()].flat()];
  const blob = await journal.putBlob(conversation.info.id, JSON.stringify(baseline));
  await conversation.record({ type: 'baseline_taken', blob });
  await rm(touchedIn(turn), { force: true });
}

async function runWithout(turn: Turn, workspace: Workspace, line: string, edits: readonly Edit[]): Promise<Judgement> {
  const {
    conversation,
    check: { folder: checkFolder },
  } = turn;
  const [store, marker] = [new VersionStore(checkFolder), swapMarkerOf(checkFolder, workspace.root)];
  try {
    await writeFile(marker, conversation.info.id);
    if (!(await swapIn(workspace.root, edits, store))) return NOT_RESTORABLE;
    turn.services.crashPoint('check-files-swapped');
    // make does not see that a Makefile has changed, and would run what the changed one built.
    const rebuilds = edits.some(({ path }) => /akefile$|\.mk$/.test(path));
    return await runCommandCheck(turn, workspace, line, rebuilds ? 'export MAKEFLAGS=-B\n' : '');
  } finally {
    for (const message of await swapBack(store, false)) await conversation.record({ type: 'warned', message });
    await rm(marker, { force: true });
  }
}

/** For a check that has just passed: the edits to its files, and its output without them, if it then fails. */
export async function editsThatThePassNeeds(
  turn: Turn,
  workspace: Workspace,
  line: string,
): Promise<{ paths: string[]; feedback: string } | undefined> {
  const {
    runScope,
    signal,
    check: { folder: checkFolder },
  } = turn;
  const baseline = await baselineOf(turn);
  if (!baseline) return undefined;
  // No other agent of the run may write a file, or swap one, in between.
  return runScope.oneAtATime(async () => {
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
