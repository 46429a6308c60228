// Certification's runs of the grader. Each has a fresh sandboxed workspace, and the case as `longhaul eval` would load it.
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { type Env, LonghaulError } from '../../core/index.js';
import { removeFolder } from '../../workspace/index.js';
import { type Case, type Files, grade, layFiles, loadSuite } from '../eval/index.js';
import { type Draft, writeCase } from './draft.js';
import type { Target } from './target.js';

export interface Site {
  target: Target;
  pristine: Files;
  /** Where workspaces are made. */
  scratch: string;
  /** No grader may lean on what the author left in these. */
  hidden: readonly string[];
  env: Env;
  signal: AbortSignal;
}

export async function inFolder<T>(parent: string, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(parent, '.draft-'));
  return work(folder).finally(() => removeFolder(folder));
}

export function caseOf(draft: Draft, { scratch, target, pristine }: Site): Promise<Case> {
  return inFolder(scratch, async (folder) => {
    await writeCase(folder, draft, target, pristine);
    return (await loadSuite(folder)).cases[0] as Case;
  });
}

export function tryOut(one: Case, solution: Files, { scratch, hidden, env, signal }: Site) {
  return inFolder(scratch, async (root) => {
    await layFiles(root, one.files);
    await layFiles(root, solution);
    const { status, feedback, error } = await grade(one, { text: '', root, signal }, { runtime: { env }, hidden });
    if (error) throw new LonghaulError(error.code, error.message);
    return { passed: status === 'passed', feedback };
  });
}

/** What is wrong with a draft that no model is needed to see, or null. */
export async function faultOf(draft: Draft, site: Site): Promise<string | null> {
  const one = await caseOf(draft, site);
  // Twice, to catch the grossest of graders that pass by chance.
  for (const when of ['', ' when it is run again']) {
    const { passed, feedback } = await tryOut(one, draft.solution, site);
    if (!passed) return `The reference solution fails the grader${when}.\n${feedback}`;
  }
  if ((await tryOut(one, {}, site)).passed) return 'The grader passes the starting files, with no work done.';
  // Emptied rather than removed, so that a copy that is installed on this machine cannot stand in.
  const pristine = Object.fromEntries(Object.keys(site.pristine).map((path) => [path, '']));
  const hollow = await caseOf(draft, { ...site, pristine });
  const { passed } = await tryOut(hollow, draft.solution, site);
  return passed ? "The solution passes with the target's files emptied, so the case does not use the target." : null;
}
