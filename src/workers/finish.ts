// Stops and settles workers, and recounts their budgets. None of this needs a model, so it also works on a whole tree
// of workers that a dead process left behind.
import { existsSync } from 'node:fs';
import { cancelled, failedInService, type Services, settleLostRequest, turnSummaryOf } from '../agent/index.js';
import {
  amountsOf,
  byDimension,
  type Conversation,
  emptyBill,
  type LiveWorker,
  type Settlement,
} from '../conversation/index.js';
import { canonicalJson, messageOf } from '../core/index.js';
import { type Account, type Amounts, type Ending, type TurnSummary, whenFree } from '../journal/index.js';
import { collectChanges, discard } from '../workspace/index.js';
import { copyOf, keptFolderOf } from './copies.js';
import { redactPatch } from './stored-patches.js';

/** Whether the worker has only paused, because it was interrupted with its lead or is waiting for the user's answer. */
export const isPause = ({ outcome, error }: Ending): boolean =>
  outcome === 'interrupted' || error?.code === 'awaiting_approval';

export const hasBegun = ({ state }: Conversation, worker: LiveWorker): boolean => state.turns === worker.turn;

/** How this attempt ended, if it has. */
export function endingOfAttempt(child: Conversation, worker: LiveWorker): Ending | undefined {
  const { ending, endedAt = 0 } = child.state.turn ?? {};
  return ending && hasBegun(child, worker) && endedAt > worker.from && !isPause(ending) ? ending : undefined;
}

export const summaryOfWorker = (child: Conversation, worker: LiveWorker, ending: Ending): TurnSummary =>
  turnSummaryOf(hasBegun(child, worker) ? child.state : {}, ending);

export async function settle(
  services: Services,
  lead: Conversation,
  worker: LiveWorker,
  ended: TurnSummary,
): Promise<Settlement> {
  const copy = copyOf(services, lead.info, worker.worker);
  const hasCopy = worker.workspace === 'isolated' && existsSync(copy.folder);
  const worked = hasCopy && ended.model !== '' && ended.ending.failedIn !== 'start';
  let summary = ended;
  const keepIn = keptFolderOf(services, lead.info, worker.worker);
  const changes = worked
    ? await collectChanges(copy, { keepIn, keys: services.keys })
        .then(async ({ patch, kept }) => ({ patch: await redactPatch(services, lead.info, patch), kept }))
        .catch((error: unknown) => {
          summary = {
            ...ended,
            ending: failedInService('no_patch', `${messageOf(error)} The work is kept in ${copy.folder}.`),
          };
          return undefined;
        })
    : undefined;
  const { patch, kept } = changes ?? {};
  const settlement = { worker: worker.worker, key: worker.key, summary, kept };
  const blob = patch === undefined ? undefined : await services.journal.putBlob(lead.info.id, patch);
  await lead.record({ type: 'worker_settled', ...settlement, patch: blob });
  if (hasCopy && summary === ended) {
    await lead.flush();
    await discard(copy).catch(() => {}); // The next sweep tries again.
  }
  return { ...settlement, patch };
}

/**
 * Stops a worker that runs in another process, where it may have outlived its lead's process. Load the worker's
 * conversation only after this returns.
 */
export async function stopWorker(services: Services, lead: Conversation, worker: string): Promise<void> {
  lead.abandoned.throwIfAborted();
  await services.dispatcher.stopSent(services, lead, worker);
}

export async function stopWorkers(services: Services, lead: Conversation): Promise<void> {
  await Promise.all(Object.keys(lead.state.workers).map((worker) => stopWorker(services, lead, worker)));
}

async function withLease<T>(
  { journal }: Services,
  lead: Conversation,
  child: Conversation,
  work: () => Promise<T>,
): Promise<T> {
  // On another machine, the lease of a worker may lapse a little later than that of its lead.
  await (journal.shared ? whenFree(journal, child.info.id, () => child.acquire(), lead.abandoned) : child.acquire());
  try {
    lead.abandoned.throwIfAborted();
    await settleLostRequest(child);
    return await work();
  } finally {
    await child.release();
  }
}

/** Cancels all the workers beneath a worker, and the worker itself unless it has already ended. Then settles it. */
export async function cancelAndSettle(
  services: Services,
  lead: Conversation,
  worker: LiveWorker,
  reason: string,
  known?: Ending,
): Promise<Settlement> {
  await stopWorker(services, lead, worker.worker);
  const child = await lead.worker(worker.worker);
  const ended = known ?? endingOfAttempt(child, worker);
  const ending = ended ?? cancelled(reason);
  if (hasBegun(child, worker)) {
    await withLease(services, lead, child, async () => {
      await cancelAndSettleAll(services, child, reason);
      if (!ended) await child.record({ type: 'turn_finished', ending });
    });
  }
  return settle(services, lead, worker, summaryOfWorker(child, worker, ending));
}

export async function cancelAndSettleAll(services: Services, lead: Conversation, reason: string): Promise<void> {
  await stopWorkers(services, lead);
  for (const worker of Object.values(lead.state.workers))
    await cancelAndSettle(services, lead, worker, worker.cancelled ?? reason);
}

/**
 * Brings the bills of a whole tree of workers up to date, including requests that a crash lost. Returns what the tree
 * has spent and reserved, as the lead's own account would show it. `accounts` are the accounts that the lead continues
 * with.
 */
export async function recountBudgets(
  services: Services,
  lead: Conversation,
  accounts?: readonly Account[],
): Promise<Record<'spent' | 'held', Partial<Amounts>>> {
  const sameCaps =
    accounts && services.dispatcher.distributed && canonicalJson(accounts) === canonicalJson(lead.state.turn?.accounts);
  // Workers in other processes keep their own bills up to date, so they are stopped only if the caps may have changed.
  if (!sameCaps) await stopWorkers(services, lead);
  let [held, spentOfHeld]: Partial<Amounts>[] = [];
  for (const worker of Object.values(lead.state.workers)) {
    if (sameCaps && (await services.dispatcher.isSent(worker.worker))) continue;
    const child = await lead.worker(worker.worker);
    const beneath = hasBegun(child, worker)
      ? await withLease(services, lead, child, () => recountBudgets(services, child))
      : undefined;
    const bill = (beneath && child.state.turn?.bill) || worker.before;
    if (JSON.stringify(bill) !== JSON.stringify(worker.counted))
      await lead.record({ type: 'worker_paused', worker: worker.worker, bill });
    const [total, before] = [amountsOf(bill), amountsOf(worker.before)];
    const settled = (name: keyof Amounts) =>
      name in worker.held ? before[name] : (beneath?.spent[name] ?? total[name]);
    held = byDimension((name) => (held?.[name] ?? 0) + (worker.held[name] ?? beneath?.held[name] ?? 0));
    spentOfHeld = byDimension((name) => (spentOfHeld?.[name] ?? 0) + total[name] - settled(name));
  }
  const total = amountsOf(lead.state.turn?.bill ?? emptyBill());
  return { held: held ?? {}, spent: byDimension((name) => total[name] - (spentOfHeld?.[name] ?? 0)) };
}
