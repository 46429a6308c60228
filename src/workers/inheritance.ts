// What a lead hands down. A worker never holds a tool, permission, model or folder that its lead lacks.

import type { Approver } from '../agent/calls/approval.js';
import type { Place } from '../agent/slot.js';
import type { Conversation } from '../conversation/conversation.js';
import { LonghaulError, queue, Slots } from '../core/index.js';
import type { Account, Budget, ConversationEvent, StreamInfo } from '../journal/index.js';
import { lock } from '../journal/lock.js';
import type { Profile } from '../profile/profile.js';
import type { Host } from '../runtime/prepare-turn.js';
import type { WorkspaceOptions } from '../workspace/index.js';
import type { Assignment, WorkspaceMode } from './team.js';

const DEFAULT_DEPTH = 3;
const DEFAULT_CONCURRENCY = 8;

/** They only speak upwards, or read what the worker's own profile holds. */
export const ALWAYS_GRANTABLE = ['report_finding', 'ask_parent', 'submit_result', 'skill_search', 'load_skill'];

export type Relayed = Extract<ConversationEvent, { type: 'relayed' }>;

/** What all the agents of one run share. In a cluster, each process has its own slots. */
export interface Tree {
  root: StreamInfo;
  /** Puts a worker's question, or its answer, in the root's stream. */
  relay(relayed: Relayed): Promise<unknown>;
  limits: { maxDepth: number; maxConcurrency: number };
  slots: Slots;
  oneAtATime<T>(work: () => Promise<T>): Promise<T>;
}

export function treeOf(
  { journal, cluster }: Host,
  root: StreamInfo,
  limits: Tree['limits'],
  relay: Tree['relay'],
): Tree {
  const inTurn = queue();
  async function locked<T>(work: () => Promise<T>): Promise<T> {
    const held = await lock(journal, `files ${root.id}`, { namespace: root.namespace, parent: root.id });
    return work().finally(() => held.release());
  }
  return {
    root,
    relay,
    limits,
    slots: new Slots(limits.maxConcurrency),
    oneAtATime: (work) => inTurn(cluster ? () => locked(work) : work),
  };
}

export function treeUnder(host: Host, root: Conversation, budget: Budget): Tree {
  const { maxDepth = DEFAULT_DEPTH, maxConcurrency = DEFAULT_CONCURRENCY } = budget;
  return treeOf(host, root.info, { maxDepth, maxConcurrency }, (relayed) => root.record(relayed));
}

/** Code that leads a team holds every tool and model of its runtime. */
export interface Holdings {
  tools?: ReadonlySet<string>;
  models?: ReadonlySet<string>;
  /** For workers that name none. */
  model: string | undefined;
  /** The profiles of the lead and of all above it, whose permissions all apply. */
  rules: readonly Profile[];
  /** The profiles that can be spawned by name. */
  named: Record<string, Profile>;
  workspace: WorkspaceOptions | undefined;
  frozen: boolean;
  /** Whether the turn refuses every effect. */
  readOnly: boolean;
  /** Whether the user has allowed changes to the files of checks. */
  allowCheckEdits?: boolean;
  /** Whether it refuses those outside the workspace. */
  proof?: boolean;
  /** Whether its workers need code that only this process has. */
  local?: boolean;
}

export interface Lead {
  host: Host;
  /** The host as a worker gets it, with the defaults that lie under its profile. */
  hostFor(worker: { profile?: Profile; forked?: boolean }): Host;
  conversation: Conversation;
  signal: AbortSignal;
  approve: Approver | undefined;
  tree: Tree;
  /** Unset for code. */
  seat?: Place;
  depth: number;
  holdings: Holdings;
}

/** A worker's view of what is above it. */
export interface Lineage extends Pick<Lead, 'tree' | 'depth' | 'holdings'> {
  accounts: readonly Account[];
  workspace: WorkspaceMode;
  /** Whether its lead is a model that is free to hear it, and to answer. If not, its questions go to the user. */
  leadHears: boolean;
  leadAnswers: boolean;
}

/** Throws, with the remedy, if the assignment asks for more than the lead holds. */
export function requireHeld({ holdings, depth, tree }: Lead, { profile = {}, model, workspace }: Assignment): void {
  if (depth >= tree.limits.maxDepth)
    throw new LonghaulError(
      'max_depth',
      `Workers may be ${tree.limits.maxDepth} deep, and this one would be deeper. Do the work here.`,
    );
  if (workspace && workspace !== 'read-only' && (!holdings.workspace || holdings.frozen))
    throw new LonghaulError(
      'not_held',
      `A ${workspace} workspace needs a lead that can write to one. Leave it read-only.`,
    );

  const { tools, models } = holdings;
  const wanted = model ?? profile.model?.default;
  if (wanted && models && !models.has(wanted))
    throw new LonghaulError('not_held', `The lead does not hold the model ${wanted}. Use ${[...models].join(' or ')}.`);
  if (!tools) return;
  const lacking = [
    ...Object.entries(profile.tools ?? {}).flatMap(([name, granted]) =>
      granted && !name.includes('*') && !tools.has(name) && !ALWAYS_GRANTABLE.includes(name) ? name : [],
    ),
    ...Object.keys(profile.mcp ?? {}).flatMap((name) =>
      holdings.rules.some(({ mcp }) => mcp?.[name]) ? [] : `the MCP server ${name}`,
    ),
  ];
  if (lacking.length)
    throw new LonghaulError(
      'not_held',
      `The lead does not hold ${lacking.join(', ')}, so its worker cannot. Take that out of the worker's profile, or grant it in the lead's.`,
    );
}
