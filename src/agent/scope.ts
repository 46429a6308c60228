// An agent's place in its run: what the whole run shares, and what the agent's lead has passed down to it.

import type { Slots } from '../core/index.js';
import type { Account, ConversationEvent, StreamInfo } from '../journal/index.js';
import type { Profile } from '../profile/index.js';
import type { WorkspaceOptions } from '../workspace/index.js';

/** `isolated` is a worktree or a copy, whose changes come back as a patch. */
export type WorkspaceMode = 'read-only' | 'isolated' | 'shared';

export type Relayed = Extract<ConversationEvent, { type: 'relayed' }>;

/** What all the agents of one run share. In a cluster, each process has its own slots. */
export interface RunScope {
  root: StreamInfo;
  /** Puts a worker's question, or its answer, in the root's stream. */
  relay(relayed: Relayed): Promise<unknown>;
  limits: { maxDepth: number; maxConcurrency: number };
  slots: Slots;
  oneAtATime<T>(work: () => Promise<T>): Promise<T>;
}

/** Code that leads a team holds every tool and model of its runtime. */
export interface Capabilities {
  tools?: ReadonlySet<string>;
  models?: ReadonlySet<string>;
  /** For workers that name none. */
  model: string | undefined;
  /** The profiles of the lead and of all above it, whose permissions all apply. */
  rules: readonly Profile[];
  /** The profiles that can be spawned by name. */
  named: Record<string, Profile>;
  workspace: WorkspaceOptions | undefined;
  workspaceReadOnly: boolean;
  /** Whether the turn refuses every effect. */
  readOnly: boolean;
  /** Whether the user has allowed changes to the files of checks. */
  allowCheckEdits?: boolean;
  /** Whether it refuses those outside the workspace. */
  denyExternalEffects?: boolean;
  /** Whether its workers need code that only this process has. */
  local?: boolean;
}

/** A worker's view of what is above it. */
export interface ParentScope {
  runScope: RunScope;
  depth: number;
  capabilities: Capabilities;
  accounts: readonly Account[];
  workspace: WorkspaceMode;
  /** Whether its lead is a model that is free to hear it, and to answer. If not, its questions go to the user. */
  leadHears: boolean;
  leadAnswers: boolean;
}
