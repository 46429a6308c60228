import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { realPathOf, type WorkspaceOptions } from '../../workspace/index.js';
import { workspaceIn } from '../environment/index.js';
import { recorderFor, type Setting } from './recorder.js';
import { folderOfStep } from './records.js';

export async function unrecordedWorkspace({ dir, step, environment, sandbox, readOnly = [] }: Setting) {
  const root = join(dir, folderOfStep(step));
  await mkdir(root, { recursive: true });
  // Errors are ignored, because on a resume the folders exist already, or the agent has put something in their place.
  await Promise.allSettled(['scripts', 'output', 'figures'].map((name) => mkdir(join(root, name))));
  return workspaceIn(environment, { root, readOnly: [dir, ...readOnly], sandbox });
}

/** Makes the step's folders. Every command that an agent runs in the workspace is recorded. */
export async function stepWorkspace(given: Setting): Promise<WorkspaceOptions> {
  const setting = { ...given, dir: realPathOf(given.dir), readOnly: given.readOnly?.map((path) => realPathOf(path)) };
  const workspace = await unrecordedWorkspace(setting);
  return { ...workspace, extensions: { ...workspace.extensions, observer: recorderFor(setting) } };
}
