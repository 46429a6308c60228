// What is measured, on what, and what comes of it. Search, proposals and the leaderboard are written against these.

import type { Approve, RunResult } from '../../agent/index.js';
import { type DeniedCall, type Limits, type Usage } from '../../journal/index.js';
import type { Profile } from '../../profile/index.js';
import type { RuntimeOptions } from '../../runtime/index.js';
import type { Tool } from '../../tools/index.js';

export type { DeniedCall };

/** From 0 to 1. A boolean is one of those two. */
export type Score = boolean | number | { score: number; feedback?: string };

/** A string is a text. */
export type FileContent = string | (({ text: string } | { base64: string }) & { executable?: boolean });

/** By relative path. */
export type Files = Record<string, FileContent>;

/** What an agent left behind. */
export interface Work {
  text: string;
  root: string;
  /** The calls that it or its workers tried and were not allowed to make. */
  denied: readonly DeniedCall[];
  signal: AbortSignal;
}

export type Grader =
  /**
   * Passes on exit code 0, if its stdout also ends with the lines that it `prints`. `files` are laid over the work first,
   * and the agent never sees them. Without `allowCheckEdits`, it must also pass with the case's tests and
   * their configuration as they were.
   */
  | { command: string; prints?: string; files?: Files; timeoutSecs?: number; allowCheckEdits?: boolean }
  /** Of the final answer. A number is compared as a number. */
  | { equals: string | number }
  | { contains: string }
  | { matches: string }
  /** A model's opinion, by this rubric. It cannot lift work that another grader failed. */
  | { judge: string; model?: string }
  | ((work: Work) => Score | Promise<Score>);

/** A world that gives the agent its tools, and is scored when the agent stops. */
export interface Environment<State = unknown> {
  open(attempt: { root: string; signal: AbortSignal }): State | Promise<State>;
  tools(state: State): readonly Tool[];
  score(state: State, work: Work): Score | Promise<Score>;
  close?(state: State): void | Promise<void>;
}

export type Split = 'train' | 'selection' | 'final';

export interface Case {
  id: string;
  task: string;
  /** What the workspace starts with. */
  files?: Files;
  /** The lowest of their scores counts. */
  graders?: Grader[];
  environment?: Environment;
  split?: Split;
}

/** One way of being the agent: all that a measurement holds fixed. Plain JSON. */
export interface Subject {
  /** A snapshot, with every resource inline. */
  profile: Profile;
  model?: string;
  /** Every attempt starts from this commit of the repository, with the patch applied and the case's files over it. */
  code?: { repository: string; commit: string; patch?: string };
  /** Every attempt gets these files too, read-only, by relative path: a snapshot of a knowledge base. */
  files?: Record<string, string>;
}

export interface Variant extends Subject {
  name: string;
}

/** Values by their names, or a list of values that are named after themselves. */
export type Axis = readonly unknown[] | Record<string, unknown>;

export interface Suite {
  name: string;
  cases: Case[];
  /** The matrix, expanded. The first is the one that the others are compared with. */
  variants: Variant[];
  repetitions?: number;
  /** Of each attempt. */
  budget?: Limits;
  /** Yours to change whenever a function or an environment comes to score differently. */
  evaluationId?: string;
  /** The files and folders that it was read from, which no agent may see. */
  sources?: string[];
  /** What it was loaded from, and the file that it names as its profile. */
  path?: string;
  profilePath?: string;
}

/** What a suite's module exports as its default: the fields of a suite's file, with functions allowed. */
export interface SuiteDefinition
  extends Partial<Pick<Suite, 'name' | 'repetitions' | 'budget' | 'evaluationId' | 'sources'>> {
  description?: string;
  profile?: Profile | string;
  model?: string;
  matrix?: Record<string, Axis>;
  graders?: Grader[];
  cases?: (Omit<Case, 'id' | 'files'> & { id?: string; files?: Files | string })[];
}

export interface AttemptResult extends Pick<RunResult, 'conversation' | 'text' | 'costUsd' | 'rounds' | 'error'> {
  variant: string;
  case: string;
  /** From 1. */
  repetition: number;
  /** `service` and `grader` errors say nothing of the agent, and have no score. */
  status: 'passed' | 'failed' | 'service_error' | 'grader_error';
  score: number | null;
  /** What the graders said. */
  feedback: string;
  usage: Usage;
  seconds: number;
  /** What judges cost, apart from the agent. */
  gradingUsd: number | null;
  /** Set if it was kept. */
  workspace?: string;
  /** The calls that the agent or its workers were not allowed to make. Unset if there were none. */
  denied?: DeniedCall[];
  /** @internal A grader looked at the denied calls, so the score takes them into account. */
  denialsGraded?: boolean;
  /** @internal It rests on something that no digest covers, such as a function of the user's. */
  unrepeatable?: boolean;
}

export interface Evaluation {
  format: 1;
  suite: string;
  variants: { name: string; model: string; digest: string }[];
  cases: string[];
  repetitions: number;
  /** By variant, then case, then repetition. Fewer than the matrix if it was stopped. */
  attempts: AttemptResult[];
  outcome: 'succeeded' | 'exhausted' | 'interrupted';
}

export interface EvalOptions {
  /** The same that production uses. A journal that is given as an object is left open. */
  runtime?: RuntimeOptions;
  /** Run again under the same key, only what is unfinished or has changed is paid for. Another key measures afresh. */
  key?: string;
  /** `false` runs agents and graders unconfined, where an agent can find its grader. */
  sandbox?: boolean;
  concurrency?: number;
  /** For all attempts and judges together. */
  maxCostUsd?: number;
  /** Evaluations that give the same name draw on one `maxCostUsd`. */
  budgetName?: string;
  /** For judges that name none. Unless given, the runtime's own model, or else the first variant's. */
  judgeModel?: string;
  /** Lets tools and hooks act outside the attempt, as they would in production. Unless given, such calls are denied. */
  allowEffects?: boolean;
  /** Variables that commands get though they hold secrets. It counts only with `allowEffects`. */
  passEnv?: string[];
  /** Overrides `allowEffects` and `allowNetwork`. */
  proof?: boolean;
  allowNetwork?: boolean;
  /** Without it, whatever needs approval is denied. It is never asked to widen the sandbox. */
  approve?: Approve;
  /** The folder for the attempts' workspaces. `eval` in the state folder unless given. */
  workspaces?: string;
  /** Leaves the workspaces of scored attempts in place. */
  keep?: boolean;
  signal?: AbortSignal;
  /** @internal The files that the runtime's options came from. */
  settingsFiles?: readonly string[];
  /** @internal It is one step of the job that `key` names, and all the steps of that job share their scores. */
  isStep?: boolean;
  /** Those that were `stored` come first, and cost nothing this time. */
  onAttempt?: (attempt: AttemptResult, progress: { done: number; total: number; stored: boolean }) => void;
}
