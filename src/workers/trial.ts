// Runs a check on several workers' patches together, in a copy, before any of them reaches the working directory.
import { cutToFit } from '../context/index.js';
import { codeOf, hashJson } from '../core/index.js';
import { runCheck } from '../tools/index.js';
import { applyPatch, discard, isolate, restoreKept } from '../workspace/index.js';
import { copyOf, workspaceInCopy } from './copies.js';
import type { Lead } from './inheritance.js';
import type { WorkerResult } from './team.js';

const MAX_FEEDBACK_CHARS = 4000;

/** Returns the check's output if it fails. A patch that conflicts is left out, as it will be from the real merge. */
export async function checkTogether(
  { services, conversation, capabilities, signal }: Lead,
  results: readonly WorkerResult[],
  check: string,
): Promise<string | undefined> {
  if (!capabilities.workspace) return undefined;
  // The folder's name is the same on every run, so that a rerun removes a copy that a crash left behind.
  const copy = copyOf(
    services,
    conversation.info,
    `trial-${hashJson(
      results.map(({ key }) => key),
      16,
    )}`,
  );
  await discard(copy);
  try {
    const root = await isolate(copy);
    for (const { patch = '', kept } of results) {
      await applyPatch(root, patch, copy);
      if (kept) await restoreKept(kept.folder, root);
    }
    const workspace = await workspaceInCopy(copy, root, capabilities.workspace);
    const extensions = {
      ...workspace.extensions,
      hidden: [...services.hidden, ...(workspace.extensions?.hidden ?? [])],
    };
    const run = (more = {}) => runCheck({ ...workspace, extensions, ...more }, check, { env: services.env, signal });
    const { passed, feedback } = await run().catch((error: unknown) => {
      // The user has already let each of these workers run its commands unconfined.
      const isAllowed = results.every(({ sandbox }) => sandbox === 'unavailable');
      if (codeOf(error) === 'sandbox_unavailable' && isAllowed) return run({ sandbox: false });
      throw error;
    });
    signal.throwIfAborted();
    return passed ? undefined : cutToFit(feedback, MAX_FEEDBACK_CHARS, undefined);
  } finally {
    await discard(copy);
  }
}
