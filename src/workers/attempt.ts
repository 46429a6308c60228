// Runs one attempt of a worker, through the same call as any agent.

import type { Seat } from '../agent/slot.js';
import { failedInService, INTERRUPTED, progressOf } from '../agent/turn.js';
import { haltWorker } from '../cluster/cancel.js';
import type { Conversation } from '../conversation/conversation.js';
import type { LiveWorker } from '../conversation/worker-state.js';
import { codeOf, LonghaulError, messageOf } from '../core/index.js';
import type { Ending, TurnSummary } from '../journal/index.js';
import { applyPatch, isolate, restoreKept, type WorkspaceOptions } from '../workspace/index.js';
import type { Order } from './admission.js';
import { copyOf, keptFolderOf, workspaceIn } from './copies.js';
import { endingOfAttempt, hasBegun, summaryOfWorker } from './finish.js';
import type { Lead } from './inheritance.js';
import { wholePatch } from './stored-patches.js';
import { workspaceWithin } from './subfolder.js';

export interface Attempt {
  worker: LiveWorker;
  order: Omit<Order, 'key'>;
  /** The blob with what it changed in an earlier copy. */
  patch: string | undefined;
  seat: Seat;
  signal: AbortSignal;
}

/** An isolated worker that goes on gets a fresh copy, with its own earlier changes in it. */
async function workspaceFor(
  { host, conversation, holdings }: Lead,
  child: Conversation,
  { worker, patch, order }: Attempt,
): Promise<WorkspaceOptions | undefined> {
  const workspace = holdings.workspace && {
    ...holdings.workspace,
    ...(order.fittings && { fittings: order.fittings }),
  };
  if (workspace && order.folder) return workspaceWithin(workspace, order.folder);
  if (!workspace || worker.workspace !== 'isolated') return workspace;
  const copy = copyOf(host, conversation.info, worker.worker);
  const root = await isolate(copy);
  if (patch && child.state.seq === worker.from) {
    const stored = await host.journal.getBlob(conversation.info.id, patch);
    const merge = await applyPatch(root, await wholePatch(host, conversation.info, stored), copy);
    if (merge.outcome === 'conflict')
      throw new LonghaulError(
        'patch_conflict',
        `Its earlier changes no longer fit: ${merge.message} Start a new worker.`,
      );
    await restoreKept(keptFolderOf(host, conversation.info, worker.worker), root);
  }
  return workspaceIn(copy, root, workspace);
}

async function run(lead: Lead, child: Conversation, attempt: Attempt): Promise<Ending> {
  const { host, holdings, tree, approve } = lead;
  const { worker, order, seat, signal } = attempt;
  const workspace = await workspaceFor(lead, child, attempt);
  if (!hasBegun(child, worker)) child.info = await host.journal.open({ ...child.info, folder: workspace?.root });
  const { profile, check, output } = order;
  const model = order.model ?? profile?.model?.default ?? (child.state.setup ? undefined : holdings.model);
  const task = hasBegun(child, worker) ? undefined : order.task;
  const request = {
    task,
    profile,
    model,
    check,
    output,
    workspace,
    budget: worker.budget,
    readOnly: holdings.readOnly || undefined,
    local: holdings.local && !workspace?.fittings?.kit,
  };
  const lineage = {
    tree,
    depth: lead.depth + 1,
    holdings,
    accounts: progressOf(lead).accounts,
    workspace: worker.workspace,
    leadHears: worker.detached,
    leadAnswers: worker.detached && holdings.tools?.has('answer_question') === true,
  };
  const { ended } = await host.dispatch(lead.hostFor(order), child, request, {
    digest: worker.digest,
    signal,
    approve,
    seat,
    lineage,
    lead: lead.conversation,
  });
  return ended;
}

export async function runAttempt(lead: Lead, attempt: Attempt): Promise<TurnSummary> {
  const { worker, seat, signal } = attempt;
  await seat.take();
  const child = await lead.conversation.worker(worker.worker, lead.hostFor(attempt.order));
  const notStarted = (error: unknown): Ending => ({
    ...failedInService(codeOf(error) ?? 'internal_error', messageOf(error)),
    failedIn: 'start',
  });
  const earlier = endingOfAttempt(child, worker);
  // The process that ended it may have died before it closed the ticket.
  if (earlier) await haltWorker(lead.host, lead.conversation, worker.worker);
  const ending = earlier ?? (signal.aborted ? INTERRUPTED : await run(lead, child, attempt).catch(notStarted));
  return summaryOfWorker(child, worker, ending);
}
