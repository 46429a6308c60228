// The tools with which a lead waits for, steers and cancels its workers, and applies their patches.
import { z } from 'zod';
import { permissionOf } from '../../agent/index.js';
import { LonghaulError, plural, withoutSecrets } from '../../core/index.js';
import { builtIn, FILE_WRITERS } from '../../tools/index.js';
import { applyPatch } from '../../workspace/index.js';
import { describeEnding } from '../describe.js';
import { readOriginalPatch } from '../stored-patches.js';
import { awaitUpdates, takeUpdates } from '../updates.js';
import { fromLead } from '../workers.prompt.js';
import { findOwnWorker, message, SETTLED_TYPE, turnOf } from './shared.js';

const awaitEvent = builtIn({
  name: 'await_event',
  description:
    'Wait until a worker settles, reports or asks, and return all that is waiting. Waiting is free, so do not poll.',
  effect: 'write',
  resumable: true,
  resultType: `{ live: number; events: (${SETTLED_TYPE} | { type: 'finding' | 'question'; id: string; question?: string; text: string })[] }`,
  input: z.strictObject({
    all: z.boolean().optional().describe('Wait for every worker, unless one asks. It saves rounds'),
    timeout_secs: z.number().nonnegative().optional(),
  }),
  async run({ all = false, timeout_secs }, context) {
    const over = new AbortController();
    if (timeout_secs !== undefined) void context.clock.sleep(timeout_secs * 1000, over.signal).then(() => over.abort());
    const turn = turnOf(context);
    await awaitUpdates(turn, turn.workers, all, AbortSignal.any([context.signal, over.signal])).finally(() =>
      over.abort(),
    );
    context.signal.throwIfAborted();
    const { text, value, heard } = await takeUpdates(turn, turn.workers, context.forProgram ? Infinity : undefined);
    const about = [...new Set(value.events.map(({ id }) => id))].join(', ');
    return { text, value, events: [heard], did: `heard ${plural(value.events.length, 'event')} ${about}` };
  },
});

const steerAgent = builtIn({
  name: 'steer_agent',
  description: 'Give a live worker a message, which it gets before its next round.',
  effect: 'write',
  resumable: true,
  input: z.strictObject({ id: z.string(), message, reason: z.string().optional().describe('For the record') }),
  async run({ id, message: text, reason }, context) {
    const { worker, turn, settled } = await findOwnWorker(turnOf(context), id);
    if (settled && !settled.ending.resumable)
      throw new LonghaulError('not_live', `${id} has settled. To give it more work, spawn with continuity "resume".`);
    const event = { type: 'message_posted', turn, text: fromLead(text), from: context.conversation, reason } as const;
    return {
      text: settled
        ? 'Queued. It has stopped, and gets this if you spawn its key again.'
        : 'Queued. observe_agent tells which round took it in.',
      events: [{ type: 'sent', to: worker, event }],
      did: `steered ${worker}`,
    };
  },
});

const cancelWorker = builtIn({
  name: 'cancel_worker',
  description: 'Stop a worker, with its commands and its own workers, and take back its budget.',
  effect: 'write',
  resumable: true,
  input: z.strictObject({ id: z.string(), reason: z.string().optional() }),
  async run({ id, reason }, context) {
    const turn = turnOf(context);
    await turn.workers.cancel((await findOwnWorker(turn, id)).worker, reason || 'Its lead cancelled it.');
    const { worker, settled } = await findOwnWorker(turn, id);
    return {
      text: `Worker ${worker} has ended: ${settled && describeEnding(settled.ending)}.`,
      did: `cancelled ${worker}`,
    };
  },
});

/**
 * Lists the files that a patch changes. `applyPatch` passes them to `allow` before it writes, and the throw stops it
 * there.
 */
async function listChangedFiles(root: string, patch: string, env: Record<string, string>): Promise<string[]> {
  let files: string[] | undefined;
  const allow = (named: string[]) => {
    files = named;
    throw new Error('Only the names are wanted.');
  };
  await applyPatch(root, patch, { env, allow }).catch((error: unknown) => files ?? Promise.reject(error));
  return files ?? [];
}

const applyWorkerPatch = builtIn({
  name: 'apply_patch',
  description: "Apply an isolated worker's changes to your working directory: all of them or, on a conflict, none.",
  effect: 'write',
  reach: () => 'workspace',
  resumable: true,
  resultType: "{ outcome: 'applied' | 'already-applied' | 'empty'; files: string[] }",
  input: z.strictObject({ id: z.string() }),
  async prepare({ id }, context) {
    const turn = turnOf(context);
    const {
      workspace,
      tools,
      services: { journal },
    } = turn;
    const { worker, patch: blob, settled } = await findOwnWorker(turn, id);
    if (!workspace || !blob || !settled)
      throw new LonghaulError('no_patch', `${id} has no patch. Only an isolated worker has one, once it has settled.`);
    if (!FILE_WRITERS.some((name) => tools.has(name)))
      throw new LonghaulError('not_held', 'You cannot change files, so you cannot apply a patch.');
    const stored = await journal.getBlob(context.conversation, blob);
    const [patch, env] = [
      await readOriginalPatch(turn.services, turn.conversation.info, stored),
      withoutSecrets(turn.services.env),
    ];
    // Approval is asked for before the merge, because no other agent of the run can write while the merge runs.
    const permissionFor = (path: string) => permissionOf(turn, { name: 'write_file', input: { path } });
    const needed = new Set(await listChangedFiles(workspace.root, patch, env));
    for (const path of needed) {
      workspace.files.writable(path);
      const permission = permissionFor(path);
      if (permission?.verdict === 'deny') throw new LonghaulError('denied', permission.reason);
      if (permission?.verdict === 'ask') await context.askByRule(permission.request);
    }
    return async () => {
      const allow = (paths: string[]) => {
        for (const path of paths) {
          workspace.files.writable(path);
          const verdict = needed.has(path) ? undefined : permissionFor(path)?.verdict;
          if (verdict === 'deny' || verdict === 'ask') throw new LonghaulError('denied', `${path} may not be written.`);
        }
      };
      const merge = await applyPatch(workspace.root, patch, { env, allow });
      if (merge.outcome === 'conflict') throw new LonghaulError('conflict', `Nothing was applied. ${merge.message}`);
      const caveat = settled.ending.checked ? '' : ' No check accepted it.';
      const skipped = merge.skipped
        ? ` Git-ignored files left out, since they exist or may not be written: ${merge.skipped.join(', ')}.`
        : '';
      return {
        text: `${merge.outcome}: ${merge.files.join(', ') || 'no files'}.${skipped}${caveat}`,
        value: merge,
        did: `applied the patch of ${worker}`,
      };
    };
  },
});

export const CONTROL_TOOLS = [awaitEvent, steerAgent, cancelWorker, applyWorkerPatch];
