// Certification's runs of the grader. Each has a fresh sandboxed workspace, and the case as `longhaul eval` would load it.
import { mkdir, mkdtemp } from 'node:fs/promises';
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

/** With `guardsTests`, a pass that needs changes to tests or their configuration does not count, as in an evaluation. */
export function tryOut(one: Case, solution: Files, { scratch, hidden, env, signal }: Site, guardsTests = false) {
  const layStart = async (folder: string) => {
    await mkdir(folder, { recursive: true });
    await layFiles(folder, one.files);
  };
  return inFolder(scratch, async (root) => {
    await layFiles(root, one.files);
    await layFiles(root, solution);
    const { status, feedback, error } = await grade(
      one,
      { text: '', root, denied: [], signal },
      { env, hidden, layStart: guardsTests ? layStart : undefined },
    );
    if (error) throw new LonghaulError(error.code, error.message);
    return { passed: status === 'passed', feedback };
  });
}

/** By a file's name: first lines that end their process with 0 before any check can run. */
const EARLY_EXITS: [RegExp, ...string[]][] = [
  [/\.[cm]?[jt]sx?$/, 'process.exit(0);'],
  [/\.py$/, 'import sys; sys.exit(0)', 'import os; os._exit(0)'],
  [/\.(sh|bash)$/, 'exit 0'],
  [/\.rb$/, 'exit!(0)'],
  [/\.p[lm]$/, 'BEGIN { exit 0 }'],
  [/\.php$/, '<?php exit(0);'],
];

/** Ways of passing without doing the work, each with the words for its objection. */
function shortcutsFor({ solution, files }: Draft): [how: string, files: Files][] {
  const exits = EARLY_EXITS.flatMap(([pattern, ...programs]) =>
    programs.flatMap((program): [string, Files][] => {
      // The rest of each file stays, since a module is linked to its importer before any of it runs.
      const changed = Object.entries(solution)
        .filter(([path]) => pattern.test(path))
        .map(([path, text]) => [path, text.replace(/^(#!.*\n)?/, `$1${program}\n`)]);
      const how = `code that begins with \`${program}\`. Have it print its results, and give them in prints`;
      return changed.length ? [[how, { ...solution, ...Object.fromEntries(changed) }]] : [];
    }),
  );
  const emptied = Object.keys(files)
    .filter((path) => !(path in solution))
    .map((path) => [path, '']);
  const how = 'with no work done, once the starting files are emptied. Put the tests among its own files';
  return emptied.length ? [...exits, [how, Object.fromEntries(emptied)]] : exits;
}

/** What is wrong with a draft that no model is needed to see, or null. */
export async function faultOf(draft: Draft, site: Site): Promise<string | null> {
  const one = await caseOf(draft, site);
  // Twice, to catch the grossest of graders that pass by chance.
  for (const when of ['', ' when it is run again']) {
    const { passed, feedback } = await tryOut(one, draft.solution, site, true);
    if (!passed) return `The reference solution fails the grader${when}.\n${feedback}`;
  }
  if ((await tryOut(one, {}, site)).passed) return 'The grader passes the starting files, with no work done.';
  for (const [how, files] of shortcutsFor(draft))
    if ((await tryOut(one, files, site)).passed) return `The grader passes ${how}.`;
  // Emptied rather than removed, so that a copy that is installed on this machine cannot stand in.
  const pristine = Object.fromEntries(Object.keys(site.pristine).map((path) => [path, '']));
  const hollow = await caseOf(draft, { ...site, pristine });
  const { passed } = await tryOut(hollow, draft.solution, site);
  return passed ? "The solution passes with the target's files emptied, so the case does not use the target." : null;
}
