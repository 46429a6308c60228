// What code sees of a team: keyed calls on one budget. Compositions are written against this alone.
import type { z } from 'zod';
import type { RunResult, WorkspaceMode } from '../agent/index.js';
import type { Amounts, Check, Json, JsonObject, KeptFiles, Limits } from '../journal/index.js';
import type { Profile } from '../profile/index.js';
import type { Merge, WorkspaceExtensions } from '../workspace/index.js';

export interface Assignment<Output = unknown> {
  /** Unique in the team. A finished key returns its stored result at no cost, and an unfinished one resumes. */
  key: string;
  task: string;
  profile?: Profile;
  model?: string;
  /** Reserved from the team's budget at the start. Without one, the worker draws on that request by request. */
  budget?: Limits;
  check?: Check;
  output?: z.ZodType<Output> | JsonObject;
  /** `read-only` unless given. */
  workspace?: WorkspaceMode;
  /** An existing folder of the team's directory, as the worker's own. It can read the rest, but not change it. */
  folder?: string;
  /** An earlier worker's `conversation`, to go on in with its context and its cache. */
  continues?: string;
}

/** Not public. An analysis fits each step's commands with its environment, and watches what they read. */
export interface ExtendedAssignment<Output = unknown> extends Assignment<Output> {
  extensions?: WorkspaceExtensions;
}

export interface WorkerResult<Output = unknown> extends RunResult<Output> {
  key: string;
  /** What an isolated worker changed, for `git apply`. Empty if nothing. */
  patch?: string;
  /** The git-ignored files that it made and the patch does not hold. */
  kept?: KeptFiles;
}

export type Balance = Record<
  keyof Amounts,
  { total: number; free: number; reserved: number; spent: number } | undefined
>;

export interface Team {
  /** The run's id, for `longhaul show` and `runtime.events`. */
  conversation: string;
  /** The working directory, if the team has one. */
  root: string | undefined;
  signal: AbortSignal;
  /**
   * Waits for a slot, runs one worker and settles it. However the worker ends, that is its result. It rejects only
   * for an assignment that is wrong, such as a key that is in use, and when the team is interrupted.
   */
  run<Output = unknown>(assignment: Assignment<Output>): Promise<WorkerResult<Output>>;
  /** Journals what `work` returns, and on any later run returns that instead. A crash before then runs it again. */
  once<T extends Json>(key: string, work: () => T | Promise<T>): Promise<T>;
  /** A worker's conversation as text, cut in the middle to `maxChars`. */
  transcript(conversation: string, maxChars?: number): Promise<string>;
  /** Merges a worker's patch into the working directory, all of it or none. Throws if the team may not write a path. */
  apply(patch: string): Promise<Merge>;
  /** @internal What `check` prints if it fails on a copy with all these workers' patches. */
  failureTogether(results: readonly WorkerResult[], check: string): Promise<string | undefined>;
  /** For each limit that the team has. */
  balance(): Promise<Balance>;
}
