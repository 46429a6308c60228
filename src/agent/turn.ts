// All that one turn works with, and the ways in which it can end.

import type { z } from 'zod';
import type { FoldTerms } from '../context/index.js';
import type { Conversation, Storage } from '../conversation/conversation.js';
import type { Drafts } from '../conversation/drafts.js';
import type { TurnState } from '../conversation/state.js';
import type { CrashPoint } from '../core/crash-points.js';
import { CHARS_PER_TOKEN, type Env, messageOf } from '../core/index.js';
import type { Check, Ending, PriceList, Sections, Setup } from '../journal/index.js';
import type { Model, ModelRequest } from '../model/index.js';
import type { Profile } from '../profile/profile.js';
import type { CodeRunner, Confiner, Tool } from '../tools/index.js';
import type { Lineage, Tree } from '../workers/inheritance.js';
import type { Crew } from '../workers/pool.js';
import type { Memory, Workspace } from '../workspace/index.js';
import type { Approver } from './calls/approval.js';
import type { FirstWriters } from './request/cache-warmup.js';
import type { Place } from './slot.js';

/** A failure's `feedback` goes to the model. A check that throws has crashed, which is no verdict on the work. */
export type CheckFunction = (work: {
  text: string;
  output: unknown;
  root: string | undefined;
  signal: AbortSignal;
}) => Verdict | Promise<Verdict>;
export type Verdict = boolean | { passed: boolean; feedback?: string };

export interface Turn extends Storage {
  conversation: Conversation;
  /** The conversation's own profile, over the runtime's defaults. */
  profile: Profile;
  setup: Setup;
  model: Model;
  /** What the price list said of the model, if this turn had to look. */
  listed: PriceList | null | undefined;
  /** All that can be called, listed in requests or not. */
  tools: ReadonlyMap<string, Tool>;
  /** What the context note says of those tools. */
  toolSections: Sections;
  codeRunner: CodeRunner | undefined;
  env: Env;
  fetch: typeof fetch;
  workspace: Workspace | undefined;
  confiner: Confiner;
  memory: Memory | undefined;
  /** The request's check. Unlike the journalled one, it may hold a secret. */
  givenCheck: Check | undefined;
  checkFunction: CheckFunction | undefined;
  /** Where the check's files are kept as the turn found them. */
  checkFolder: string;
  outputSchema: z.ZodType | undefined;
  approve: Approver | undefined;
  /** Awaited before every call, hook and check that can change the workspace. */
  beforeWrite(): Promise<void>;
  /** Whether the working directory is read-only. */
  frozen: boolean;
  tree: Tree;
  /** Unset for the root of a run. */
  lineage: Lineage | undefined;
  seat: Place;
  crew: Crew;
  firstWriters: FirstWriters;
  patienceSecs: number;
  signal: AbortSignal;
  drafts: Drafts;
  crashPoint: CrashPoint;
  /** The newest request that this process had answered, which is the one to keep warm. */
  answered?: ModelRequest;
}

export function progressOf({ conversation }: Pick<Turn, 'conversation'>): TurnState {
  const { turn } = conversation.state;
  if (turn) return turn;
  throw new Error('The turn has not been recorded.');
}

/** arXiv 2508.21433 found that hiding results older than this kept the solve rate. */
const RECENT_ROUNDS = 10;

/** Without `recall`, only what the model has a newer copy of may leave its sight. */
export function foldTermsOf({ profile, model, tools }: Turn): FoldTerms {
  const { folding = tools.has('recall') ? 'all' : 'superseded', recentRounds = RECENT_ROUNDS } = profile.context ?? {};
  return { folding, recentRounds, bindsReasoning: model.bindsReasoning };
}

export function windowOf({ conversation, profile, model }: Turn): number {
  return Math.min(
    conversation.state.window?.tokens ?? Infinity,
    profile.context?.windowTokens ?? model.contextWindow ?? Infinity,
  );
}

export const outputCeilingOf = (turn: Turn): number =>
  Math.min(turn.model.maxOutputTokens, Math.floor(windowOf(turn) / 4));

/** `most` characters, or in a small window this share of it. */
export const charsFor = (turn: Turn, most: number, share: number): number =>
  Math.floor(Math.min(most, windowOf(turn) * share * CHARS_PER_TOKEN));

export const INTERRUPTED: Ending = { outcome: 'interrupted', checked: false, resumable: true };

/** For work that is left open: on an interrupt, or on a question that has no answer yet. */
export const stoppedFor = ({ signal }: Pick<Turn, 'signal'>, question: unknown): Ending =>
  signal.aborted ? INTERRUPTED : blocked('awaiting_approval', messageOf(question));

export const exhausted = (code: string, message: string): Ending => ({
  outcome: 'exhausted',
  checked: false,
  resumable: true,
  error: { code, message },
});

export const cancelled = (message: string): Ending => ({ ...exhausted('cancelled', message), outcome: 'cancelled' });

export const blocked = (code: string, message: string): Ending => ({ ...exhausted(code, message), outcome: 'blocked' });

/** The work itself fell short, so running it again unchanged would not help. */
export const failedInWork = (code: string, message: string): Ending => ({
  outcome: 'failed',
  failedIn: 'work',
  checked: false,
  resumable: false,
  error: { code, message },
});

export const failedInService = (code: string, message: string): Ending => ({
  ...failedInWork(code, message),
  failedIn: 'service',
  resumable: true,
});
