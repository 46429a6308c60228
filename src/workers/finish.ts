// Accounts for workers that are not running. It needs no model, so it works on a whole tree that a dead process left.
import { existsSync } from 'node:fs';
import { settleLostRequest } from '../agent/request/spending.js';
import { summaryOf } from '../agent/run-result.js';
import { cancelled, failedInService } from '../agent/turn.js';
import { haltWorker, haltWorkers } from '../cluster/cancel.js';
import { Ticket } from '../cluster/job-stream.js';
import { amountsOf, emptyBill } from '../conversation/bill.js';
import type { Conversation } from '../conversation/conversation.js';
import { byDimension } from '../conversation/ledger.js';
import type { Settlement } from '../conversation/roster.js';
import type { LiveWorker } from '../conversation/worker-state.js';
import { canonical, messageOf } from '../core/index.js';
import type { Account, Amounts, Ending, TurnSummary } from '../journal/index.js';
import { whenFree } from '../journal/lock.js';
import type { Host } from '../runtime/prepare-turn.js';
import { changesOf, discard } from '../workspace/index.js';
import { copyOf, keptFolderOf } from './copies.js';
import { storablePatch } from './stored-patches.js';

/** Whether the worker has stopped only for now: with its lead, or on a question to the user. */
export const isPause = ({ outcome, error }: Ending): boolean =>
  outcome === 'interrupted' || error?.code === 'awaiting_approval';

export const hasBegun = ({ state }: Conversation, worker: LiveWorker): boolean => state.turns === worker.turn;

/** How this attempt ended, if it has. */
export function endingOfAttempt(child: Conversation, worker: LiveWorker): Ending | undefined {
  const { ending, endedAt = 0 } = child.state.turn ?? {};
  return ending && hasBegun(child, worker) && endedAt > worker.from && !isPause(ending) ? ending : undefined;
}

export const summaryOfWorker = (child: Conversation, worker: LiveWorker, ending: Ending): TurnSummary =>
  summaryOf(hasBegun(child, worker) ? child.state : {}, ending);

export async function settle(
  host: Host,
  lead: Conversation,
  worker: LiveWorker,
  ended: TurnSummary,
): Promise<Settlement> {
  const copy = copyOf(host, lead.info, worker.worker);
  const hasCopy = worker.workspace === 'isolated' && existsSync(copy.folder);
  const worked = hasCopy && ended.model !== '' && ended.ending.failedIn !== 'start';
  let summary = ended;
  const keepIn = keptFolderOf(host, lead.info, worker.worker);
  const changes = worked
    ? await changesOf(copy, { keepIn, keys: host.keys })
        .then(async ({ patch, kept }) => ({ patch: await storablePatch(host, lead.info, patch), kept }))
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
  const blob = patch === undefined ? undefined : await host.journal.putBlob(lead.info.id, patch);
  await lead.record({ type: 'worker_settled', ...settlement, patch: blob });
  if (hasCopy && summary === ended) {
    await lead.flush();
    await discard(copy).catch(() => {}); // the next sweep tries again
  }
  return { ...settlement, patch };
}

async function withLease<T>(
  { journal }: Host,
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

/** Cancels all beneath a worker, and the worker too unless it has ended by itself, and settles it. */
export async function windUp(
  host: Host,
  lead: Conversation,
  worker: LiveWorker,
  reason: string,
  known?: Ending,
): Promise<Settlement> {
  await haltWorker(host, lead, worker.worker);
  const child = await lead.worker(worker.worker);
  const ended = known ?? endingOfAttempt(child, worker);
  const ending = ended ?? cancelled(reason);
  if (hasBegun(child, worker)) {
    await withLease(host, lead, child, async () => {
      await windUpAll(host, child, reason);
      if (!ended) await child.record({ type: 'turn_finished', ending });
    });
  }
  return settle(host, lead, worker, summaryOfWorker(child, worker, ending));
}

export async function windUpAll(host: Host, lead: Conversation, reason: string): Promise<void> {
  await haltWorkers(host, lead);
  for (const worker of Object.values(lead.state.workers)) await windUp(host, lead, worker, worker.cancelled ?? reason);
}

/**
 * Brings the bills of a whole tree up to date, lost requests included. Returns what that tree has spent and holds, as
 * an account at its top would show it. `accounts` are those that the lead goes on with.
 */
export async function takeStock(
  host: Host,
  lead: Conversation,
  accounts?: readonly Account[],
): Promise<Record<'spent' | 'held', Partial<Amounts>>> {
  const sameCaps = accounts && host.cluster && canonical(accounts) === canonical(lead.state.turn?.accounts);
  // Those that are at work elsewhere keep their own books, and are stopped only to be held to other caps.
  if (!sameCaps) await haltWorkers(host, lead);
  let [held, spentOfHeld]: Partial<Amounts>[] = [];
  for (const worker of Object.values(lead.state.workers)) {
    if (sameCaps && (await Ticket.openIn(host, worker.worker))) continue;
    const child = await lead.worker(worker.worker);
    const beneath = hasBegun(child, worker)
      ? await withLease(host, lead, child, () => takeStock(host, child))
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
