// Decides whether an assignment is new work, and if it is, reserves its budget and journals its spawn.

import { digestOfRequest, progressOf } from '../agent/index.js';
import {
  amountsOf,
  byDimension,
  capsOf,
  type Dimension,
  emptyBill,
  type Member,
  type Roster,
  readHeadroom,
  waitForRefunds,
} from '../conversation/index.js';
import { codeOf, describeAmount, hashOf, LonghaulError } from '../core/index.js';
import type { Amounts, JsonObject, Spawn } from '../journal/index.js';
import { type Lead, requireHeld } from './inheritance.js';
import type { ExtendedAssignment } from './team.js';

export interface Order<Output = unknown> extends ExtendedAssignment<Output> {
  /** The call that gives it. Given again by the same call, it is the same attempt. */
  call?: string;
  /** The lead's context, for a worker that starts from it. */
  fork?: () => { base: number; shape: string; inherited: JsonObject };
  forked?: boolean;
}

const digestOf = (order: Order) =>
  hashOf(JSON.stringify([digestOfRequest(order, order.folder), order.workspace, order.continues, order.forked]));

export const workerIdOf = ({ conversation }: Lead, { key, continues }: Order): string =>
  continues ?? hashOf(JSON.stringify([conversation.info.id, key]), 16);

/** The member that already has the order's key. Throws if it had it for something else. */
export function memberFor(roster: Roster, order: Order): Member | undefined {
  const member = roster.members.get(order.key);
  if (!member || member.digest === digestOf(order)) return member;
  throw new LonghaulError(
    'key_mismatch',
    `The key "${order.key}" was used with another task, profile, check, workspace or folder. Give the same again to resume it, or use a new key.`,
  );
}

/** Whether the member's stored result answers the order. One whose conversation has moved on cannot be resumed. */
export const isAnswered = (roster: Roster, member: Member, { call }: Order): boolean =>
  member.settled !== undefined &&
  (!member.settled.ending.resumable ||
    (call !== undefined && member.call === call) ||
    roster.newestIn(member.worker) !== member);

async function requireFunds(
  lead: Lead,
  held: Partial<Amounts>,
  refund: (dimension: Dimension) => Promise<boolean>,
): Promise<void> {
  for (;;) {
    const rooms = await readHeadroom(lead.services.journal, progressOf(lead).accounts);
    const short = rooms.find(
      ({ account, dimension, free }) => !account.shared && (held[dimension] ?? 0) > Math.max(0, free),
    );
    if (!short) return;
    const { dimension, free, inFlight } = short;
    const wanted = held[dimension] ?? 0;
    if ((wanted <= free + inFlight && (await waitForRefunds(lead.services, short, lead))) || (await refund(dimension)))
      continue;
    throw new LonghaulError(
      'budget_exhausted',
      `The worker would need ${describeAmount(dimension, wanted)}, and ${describeAmount(dimension, Math.max(0, free))} is free. Ask for less, give it no budget of its own, or wait for a worker to give some back.`,
    );
  }
}

/** `refund` may wait for other workers to give something back, and tells whether they have. */
export async function admit(
  lead: Lead,
  roster: Roster,
  order: Order,
  options: { detached: boolean; refund: (dimension: Dimension) => Promise<boolean> },
): Promise<void> {
  const { services, conversation } = lead;
  const { key, call, fork, continues, task, profile, check, forked } = order;
  const worker = workerIdOf(lead, order);
  const [member, earlier] = [roster.members.get(key), roster.newestIn(worker)];
  if (continues && !earlier?.settled)
    throw new LonghaulError(
      'no_worker',
      `${continues} is not a settled worker of this team, so it cannot be continued.`,
    );
  const workspace = order.workspace ?? earlier?.workspace ?? 'read-only';
  requireHeld(lead, { ...order, workspace });

  const child = await conversation.worker(worker);
  await services.journal.open(child.info);
  const turn = member?.turn ?? child.state.turns + 1;
  const before = (child.state.turns === turn && child.state.turn?.bill) || emptyBill();
  // A budget is for the key, not for the attempt, so to run it again adds nothing.
  const budget = { ...member?.budget, ...JSON.parse(JSON.stringify(order.budget ?? {})) };
  const caps = capsOf(budget);
  const held = byDimension((name) =>
    caps[name] === undefined ? undefined : Math.max(0, caps[name] - amountsOf(before)[name]),
  );
  const name = order.profile?.name ?? earlier?.name ?? (order.forked ? 'fork' : 'worker');
  const spawn: Spawn = {
    worker,
    key,
    name,
    digest: digestOf(order),
    turn,
    from: child.state.seq,
    before,
    budget,
    held,
    workspace,
    call,
  };
  for (;;) {
    await requireFunds(lead, held, options.refund);
    if (fork && child.state.seq === 0) {
      await child.acquire();
      await child.record({ type: 'forked', ...fork() }).finally(() => child.release());
    }
    try {
      return await conversation.record({
        type: 'worker_spawned',
        ...spawn,
        assignment: options.detached ? { task, profile: profile as JsonObject, check, forked } : undefined,
      });
    } catch (error) {
      if (codeOf(error) !== 'overdrawn') throw error;
    }
  }
}
