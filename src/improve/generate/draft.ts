// The author's draft, and the case folder that it becomes. A draft is JSON, so nothing is read from the author's
// workspace.
import { mkdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { z } from 'zod';
import { type Files, writeFiles } from '../eval/index.js';
import { describeLocation } from './generate.prompt.js';
import type { Target } from './target.js';

const GRADER_TIMEOUT_SECS = 120;
/** A plain path has no part that is hidden, or too long for a file system. */
const PLAIN_PATH = /^(\w[\w.-]{0,99}\/){0,8}\w[\w.-]{0,99}$/;

function filesSchema({ folder }: Target, least: number) {
  return z.record(z.string(), z.string().max(100_000)).superRefine((files, context) => {
    const paths = Object.keys(files);
    if (paths.length < least || paths.length > 50) context.addIssue(`must have ${least} to 50 files`);
    for (const path of paths.slice(0, 50)) {
      const isClear =
        path.split('/')[0]?.toLowerCase() !== folder && !paths.some((other) => other.startsWith(`${path}/`));
      if (!PLAIN_PATH.test(path) || !isClear)
        context.addIssue({ code: 'custom', path: [path], message: `must be a file's plain path, outside ${folder}/` });
    }
  });
}

export const draftSchema = (target: Target) =>
  z.object({
    task: z.string().trim().min(1).max(20_000),
    files: filesSchema(target, 0),
    grader: z.object({
      command: z.string().trim().min(1).max(2000),
      prints: z.string().trim().min(1).max(20_000).optional(),
      files: filesSchema(target, 0),
    }),
    solution: filesSchema(target, 1),
  });

export type Draft = z.output<ReturnType<typeof draftSchema>>;

/** A model without tools hands in the same thing as the reference solution: a set of files. */
export const guessSchema = (target: Target) => z.object({ files: filesSchema(target, 1) });

const under = (folder: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

export const taskOf = ({ task }: Draft, target: Target): string => `${task}\n\n${describeLocation(target)}\n`;

/** Writes a case as `longhaul eval` reads it. */
export async function writeCase(folder: string, draft: Draft, target: Target, pristine: Files): Promise<void> {
  const command = `${target.kind === 'pypi' ? 'export PYTHONPATH="$PWD/vendor"; ' : ''}${draft.grader.command}`;
  await writeFiles(folder, {
    'task.md': taskOf(draft, target),
    'case.yaml': stringify({ graders: [{ command, prints: draft.grader.prints, timeoutSecs: GRADER_TIMEOUT_SECS }] }),
    // Most projects ignore node_modules, without which a clone could not run the case.
    '.gitignore': '!*\n',
    ...under('files', { ...draft.files, ...pristine }),
    ...under('grader', draft.grader.files),
    ...under('solution', draft.solution),
  });
  // The target is also among the grader's files, so grading overwrites any change that an agent made to it.
  await mkdir(join(folder, 'grader'), { recursive: true });
  await symlink(`../files/${target.folder}`, join(folder, 'grader', target.folder));
}
