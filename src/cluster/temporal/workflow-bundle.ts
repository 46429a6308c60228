// Temporal runs a workflow from a bundle, which the same release of Temporal must have built. Building takes seconds,
// so the bundle is cached.
import { mkdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { field, hashOf } from '../../core/index.js';
import { writeAtomically } from '../../workspace/index.js';

const versionOf = (name: string) =>
  field(createRequire(import.meta.url)(`@temporalio/${name}/package.json`), 'version');

export async function workflowBundle(cacheFolder: string): Promise<{ code: string }> {
  const workflowsPath = fileURLToPath(new URL('./turn-workflow.mjs', import.meta.url));
  const sources = [await readFile(workflowsPath, 'utf8'), versionOf('worker'), versionOf('workflow')];
  const path = join(cacheFolder, `workflow-${hashOf(JSON.stringify(sources))}.js`);
  const kept = await readFile(path, 'utf8').catch(() => undefined);
  if (kept) return { code: kept };

  const { bundleWorkflowCode, Runtime } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: Runtime.instance().logger });
  // The cache only saves time, so a failure to write it is ignored.
  await mkdir(cacheFolder, { recursive: true, mode: 0o700 })
    .then(() => writeAtomically(path, code))
    .catch(() => {});
  return { code };
}
