// Runs one attempt of a worker. It starts through the dispatcher, as a root agent does.

import { failedWith, INTERRUPTED, progressOf, type WorkerSlot } from '../agent/index.js';
import type { Conversation, LiveWorker } from '../conversation/index.js';
import { LonghaulError } from '../core/index.js';
import type { Ending, TurnSummary } from '../journal/index.js';
import { applyPatch, isolate, restoreKept, type WorkspaceOptions } from '../workspace/index.js';
import type { SpawnRequest } from './admission.js';
import { copyOf, keptFolderOf, workspaceInCopy } from './copies.js';
import { endingOfAttempt, hasBegun, stopWorker, summaryOfWorker } from './finish.js';
import type { Lead } from './inheritance.js';
import { readOriginalPatch } from './stored-patches.js';
import { workspaceWithin } from './subfolder.js';

export interface Attempt {
  worker: LiveWorker;
  request: Omit<SpawnRequest, 'key'>;
  /** The name of the blob that holds the changes which the worker made in an earlier copy of the workspace. */
  patch: string | undefined;
  slot: WorkerSlot;
  signal: AbortSignal;
}

/** An isolated worker that continues gets a fresh copy of the workspace, with its own earlier changes applied. */
async function prepareWorkspace(
  { services, conversation, capabilities }: Lead,
  child: Conversation,
  { worker, patch, request }: Attempt,
): Promise<WorkspaceOptions | undefined> {
  const workspace = capabilities.workspace && {
    ...capabilities.workspace,
    ...(request.extensions && { extensions: request.extensions }),
  };
  if (workspace && request.folder) return workspaceWithin(workspace, request.folder);
  if (!workspace || worker.workspace !== 'isolated') return workspace;
  const copy = copyOf(services, conversation.info, worker.worker);
  const root = await isolate(copy);
  if (patch && child.state.seq === worker.from) {
    const stored = await services.journal.getBlob(conversation.info.id, patch);
    const merge = await applyPatch(root, await readOriginalPatch(services, conversation.info, stored), copy);
    if (merge.outcome === 'conflict')
      throw new LonghaulError(
        'patch_conflict',
        `Its earlier changes no longer fit: ${merge.message} Start a new worker.`,
      );
    await restoreKept(keptFolderOf(services, conversation.info, worker.worker), root);
  }
  return workspaceInCopy(copy, root, workspace);
}

async function run(lead: Lead, child: Conversation, attempt: Attempt): Promise<Ending> {
  const { services, capabilities, runScope, approve } = lead;
  const { worker, request, slot, signal } = attempt;
  const workspace = await prepareWorkspace(lead, child, attempt);
  if (!hasBegun(child, worker)) child.info = await services.journal.open({ ...child.info, folder: workspace?.root });
  const { profile, check, output } = request;
  const model = request.model ?? profile?.model?.default ?? (child.state.setup ? undefined : capabilities.model);
  const task = hasBegun(child, worker) ? undefined : request.task;
  const runRequest = {
    task,
    profile,
    model,
    check,
    output,
    workspace,
    budget: worker.budget,
    readOnly: capabilities.readOnly || undefined,
    local: capabilities.local && !workspace?.extensions?.factory,
  };
  const parentScope = {
    runScope,
    depth: lead.depth + 1,
    capabilities,
    accounts: progressOf(lead).accounts,
    workspace: worker.workspace,
    leadHears: worker.detached,
    leadAnswers: worker.detached && capabilities.tools?.has('answer_question') === true,
  };
  const { ended } = await services.dispatcher.start(lead.servicesFor(request), child, runRequest, {
    digest: worker.digest,
    signal,
    approve,
    slot,
    parentScope,
    lead: lead.conversation,
  });
  return ended;
}

export async function runAttempt(lead: Lead, attempt: Attempt): Promise<TurnSummary> {
  const { worker, slot, signal } = attempt;
  await slot.take();
  const child = await lead.conversation.worker(worker.worker, lead.servicesFor(attempt.request));
  const notStarted = (error: unknown): Ending => ({ ...failedWith(error), failedIn: 'start' });
  const earlier = endingOfAttempt(child, worker);
  // The process that ended the attempt may have died before it closed the worker's job.
  if (earlier) await stopWorker(lead.services, lead.conversation, worker.worker);
  const ending = earlier ?? (signal.aborted ? INTERRUPTED : await run(lead, child, attempt).catch(notStarted));
  return summaryOfWorker(child, worker, ending);
}
