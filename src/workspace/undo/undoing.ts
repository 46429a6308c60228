// Plans the undo of one turn, and describes a plan in the user's terms.
import { relative } from 'node:path';
import { byCodeUnit } from '../../core/index.js';
import type { TurnChanges } from './changes.js';
import type { UndoContext } from './git-index.js';
import { gitStoreOf, labelOf } from './git-layout.js';
import { revertGitStore } from './git-plan.js';
import { Plan } from './plan.js';

export { readCurrentItem } from './plan.js';
export { executePlan } from './restore.js';

/** `path` is relative to the working directory. In a git store it is a label, as in `.git: branch main`. */
export type Undone = { path: string; inGit: boolean } & (
  | { did: 'restored' | 'removed' }
  | { did: 'left'; why: string }
);

/** `parts` are the records of one turn, the oldest first. */
export async function planUndo(context: UndoContext, parts: readonly TurnChanges[]): Promise<Plan> {
  const plan = new Plan(context);
  plan.gitStores = parts.flatMap(({ gitStores = [] }) => gitStores.map(({ path }) => path)).sort(byCodeUnit);
  for (const { changes, gitStores = [] } of parts.toReversed()) {
    const own = gitStores.map(({ path }) => path).sort(byCodeUnit);
    const inStore = (gitStore?: string) => changes.filter(({ path }) => gitStoreOf(own, path) === gitStore);
    const late = inStore().flatMap((change) => (change.late ? change.path : []));
    for (const gitStore of gitStores.toSorted((a, b) => byCodeUnit(b.path, a.path)))
      await revertGitStore(plan, gitStore, inStore(gitStore.path), late);
    for (const change of inStore().toReversed()) await plan.revert(change);
  }
  plan.dropBlockedSteps();
  return plan;
}

export function describePlan({ context, steps, left, gitStores }: Plan): Undone[] {
  const nameOf = (path: string) => relative(context.root, path) || '.';
  const lines = new Map<string, Undone>();
  const add = (
    path: string,
    isFolder: boolean,
    outcome: { did: 'restored' | 'removed' } | { did: 'left'; why: string },
  ) => {
    const gitStore = gitStoreOf(gitStores, path);
    const isWhole = !gitStore || (path === gitStore && outcome.did !== 'restored');
    if (!isWhole && (isFolder || (steps.has(gitStore) && !steps.get(gitStore)?.to))) return;
    const shown = isWhole ? nameOf(path) + (isFolder ? '/' : '') : `${nameOf(gitStore)}: ${labelOf(gitStore, path)}`;
    // Only a branch or a tag is removed as such. The other labels each stand for many files.
    const did = outcome.did === 'removed' && !isWhole && !/: (branch|tag) /.test(shown) ? 'restored' : outcome.did;
    const line = { ...outcome, did, path: shown, inGit: !isWhole } as Undone;
    lines.set(`${shown}\0${did === 'left'}`, line);
  };
  for (const [path, { from, to }] of steps)
    add(path, (to ?? from)?.kind === 'folder', { did: to ? 'restored' : 'removed' });
  for (const [path, { why, before }] of left)
    add(path, before?.kind === 'folder' || why === 'holds other files', { did: 'left', why });
  return [...lines.values()].sort((a, b) => Number(a.inGit) - Number(b.inGit) || byCodeUnit(a.path, b.path));
}
