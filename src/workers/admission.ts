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
import { type Lead, requireWithinCapabilities } from './inheritance.js';
import type { ExtendedAssignment } from './team.js';

/** An assignment, with the fields that only a model's spawn adds. */
export interface SpawnRequest<Output = unknown> extends ExtendedAssignment<Output> {
  /** The id of the tool call that spawns the worker. If that call runs again, it is still the same attempt. */
  call?: string;
  /** Returns the lead's context, for a worker that starts as a fork of it. */
  fork?: () => { base: number; shape: string; inherited: JsonObject };
  forked?: boolean;
}

const digestOfSpawn = (request: SpawnRequest) =>
  hashOf(
    JSON.stringify([digestOfRequest(request, request.folder), request.workspace, request.continues, request.forked]),
  );

export const workerIdOf = ({ conversation }: Lead, { key, continues }: SpawnRequest): string =>
  continues ?? hashOf(JSON.stringify([conversation.info.id, key]), 16);

/** Finds the worker that already has the request's key. Throws if the key was used for different work. */
export function findMember(roster: Roster, request: SpawnRequest): Member | undefined {
  const member = roster.members.get(request.key);
  if (!member || member.digest === digestOfSpawn(request)) return member;
  throw new LonghaulError(
    'key_mismatch',
    `The key "${request.key}" was used with another task, profile, check, workspace or folder. Give the same again to resume it, or use a new key.`,
  );
}

/**
 * Whether to return the worker's stored result instead of running it again. That is so if it cannot be resumed, if this
 * same call spawned it, or if its conversation has since gone on under another key.
 */
export const usesStoredResult = (roster: Roster, member: Member, { call }: SpawnRequest): boolean =>
  member.settled !== undefined &&
  (!member.settled.ending.resumable ||
    (call !== undefined && member.call === call) ||
    roster.newestIn(member.worker) !== member);

/** Returns once the lead's budget has `held` free. It waits for refunds while any may come, and otherwise throws. */
async function requireFunds(
  lead: Lead,
  held: Partial<Amounts>,
  refund: (dimension: Dimension) => Promise<boolean>,
): Promise<void> {
  for (;;) {
    const headrooms = await readHeadroom(lead.services.journal, progressOf(lead).accounts);
    const short = headrooms.find(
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

/**
 * Reserves the worker's budget and journals its spawn. If the budget is short, `refund` may wait for other workers to
 * give some back, and returns whether they did.
 */
export async function admit(
  lead: Lead,
  roster: Roster,
  request: SpawnRequest,
  options: { detached: boolean; refund: (dimension: Dimension) => Promise<boolean> },
): Promise<void> {
  const { services, conversation } = lead;
  const { key, call, fork, continues, task, profile, check, forked } = request;
  const worker = workerIdOf(lead, request);
  const [member, earlier] = [roster.members.get(key), roster.newestIn(worker)];
  if (continues && !earlier?.settled)
    throw new LonghaulError(
      'no_worker',
      `${continues} is not a settled worker of this team, so it cannot be continued.`,
    );
  const workspace = request.workspace ?? earlier?.workspace ?? 'read-only';
  requireWithinCapabilities(lead, { ...request, workspace });

  const child = await conversation.worker(worker);
  await services.journal.open(child.info);
  const turn = member?.turn ?? child.state.turns + 1;
  const before = (child.state.turns === turn && child.state.turn?.bill) || emptyBill();
  // A budget covers all the attempts under one key, so running the key again does not add to it.
  const budget = { ...member?.budget, ...JSON.parse(JSON.stringify(request.budget ?? {})) };
  const caps = capsOf(budget);
  const held = byDimension((name) =>
    caps[name] === undefined ? undefined : Math.max(0, caps[name] - amountsOf(before)[name]),
  );
  const name = request.profile?.name ?? earlier?.name ?? (request.forked ? 'fork' : 'worker');
  const spawn: Spawn = {
    worker,
    key,
    name,
    digest: digestOfSpawn(request),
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
