// What is searched, how, and what a search hands to a proposal.

import type { Json } from '../../journal/index.js';
import type { Profile } from '../../profile/index.js';
import type { Tool } from '../../tools/index.js';
import type { Team } from '../../workers/index.js';
import type { EvalOptions, Split, Subject, Suite } from '../eval/index.js';

/** `skill:NAME` is one skill of the profile, and `instructions:NAME` one of its instruction files. */
export type Surface =
  'prompt' | `skill:${string}` | 'instructions' | `instructions:${string}` | 'tools' | 'profile' | 'code' | 'knowledge';

/** A live file, as it was when the search began and as the candidate has it. Null is no file. */
export interface Change {
  /** Absolute. */
  path: string;
  /** Both texts keep the file's byte order mark and line ends. */
  before: string | null;
  after: string | null;
  /** UTF-8 unless given. */
  encoding?: string;
}

/** A candidate as it is measured, and as it would go live. */
export interface Realized {
  subject: Subject;
  changes: Change[];
}

/** The one part of an agent that a search varies. On every surface, a candidate is a text. */
export interface OpenSurface {
  name: Surface;
  baseline: Subject;
  /** The baseline, as a candidate. */
  current: string;
  /** Writes nothing live. Throws `invalid_candidate`. What is not `trusted` may have been written by a model. */
  realize: (candidate: string, trusted: boolean) => Promise<Realized>;
}

/** How a candidate did on one case. Of a selection case, a method learns only the score. */
export interface Trial {
  case: string;
  score: number;
  answer?: string;
  feedback?: string;
}

/**
 * All that a method can reach. Every call is journalled under a key and charged to the search's one cap, so a method
 * that makes the same calls again resumes for free. A call rejects when the search must stop: let that through.
 */
export interface Search {
  surface: Surface;
  current: string;
  train: { id: string; task: string }[];
  selection: string[];
  /** A candidate that the surface refuses scores 0, with the reason as its feedback. */
  measure: (candidate: string, cases: readonly string[]) => Promise<Trial[]>;
  /** One request to the search's model, which has no tools. */
  ask: (prompt: string, system?: string) => Promise<string>;
  /** Leads agents in the folder `root`, from where they cannot see the suite. */
  withTeam<T>(
    team: { key: string; root: string; tools?: readonly Tool[] },
    lead: (team: Team) => Promise<T>,
  ): Promise<T>;
  signal: AbortSignal;
  /** @internal For the methods that start programs of their own. */
  host: Host;
}

/** @internal */
export interface Host {
  id: string;
  project: string;
  baseline: Subject;
  env: Readonly<Record<string, string | undefined>>;
  sandbox: boolean;
  hidden: readonly string[];
}

export interface Method {
  name: string;
  /** All that makes it search differently. A search resumes only under the same. */
  settings?: Json;
  /** Candidates that a person wrote. Only these may widen what the agent can reach. */
  given?: readonly string[];
  /** @internal Throws, before anything is paid for, if it cannot run. What it returns counts among its settings. */
  prepare?(search: { surface: Surface; train: number; env: Host['env'] }): Promise<Json>;
  /** Returns its finalists. They and the baseline are then measured on the selection cases. */
  search(search: Search): Promise<readonly string[]>;
}

export interface SearchRequest {
  /** Or its path. */
  suite: Suite | string;
  surface: Surface;
  method: Method;
  /** The live profile, or its path. The suite's unless given. */
  profile?: Profile | string;
  /** The agent's model. The suite's or the profile's unless given. */
  model?: string;
  /** The model that writes candidates. The agent's unless given. */
  searchModel?: string;
  /** For judges that name none. The runtime's model, or else the baseline's, unless given. */
  judgeModel?: string;
  /** The project of the `code` and `knowledge` surfaces. The working directory unless given. */
  repository?: string;
  /** `cost` seeks the cheapest candidate that scores no less than the baseline. */
  goal?: 'quality' | 'cost';
  /** `if-compatible` unless given. */
  resume?: 'never' | 'if-compatible' | 'required';
}

export type SearchEvent =
  /** `differs` names what kept it from resuming the last search of this suite and surface. */
  | { type: 'started'; id: string; resumed: boolean; differs: string[]; cases: Record<Split, number> }
  /** Candidates count from 1, and 0 is the baseline. `denied` counts its denied calls by tool. */
  | {
      type: 'measured';
      candidate: number;
      on: 'train' | 'selection';
      cases: number;
      score: number;
      denied: Record<string, number>;
    }
  /** On so many selection cases, denied calls have lowered the score or raised the cost that counts for a finalist. */
  | { type: 'discounted'; candidate: number; cases: number }
  | { type: 'refused'; candidate: number; reason: string };

export interface SearchOptions
  extends Pick<
    EvalOptions,
    | 'runtime'
    | 'sandbox'
    | 'allowNetwork'
    | 'allowEffects'
    | 'passEnv'
    | 'approve'
    | 'workspaces'
    | 'concurrency'
    | 'signal'
  > {
  /** For every attempt, judge and reflection together, resumed runs included. */
  maxCostUsd?: number;
  onEvent?: (event: SearchEvent) => void;
  /** @internal The files that the runtime's options came from. */
  settingsFiles?: readonly string[];
}

/** Stored in the journal, and nowhere live. */
export interface SearchResult {
  format: 1;
  /** A digest of the profile, cases, judges, models, method and `evaluationId`. */
  id: string;
  surface: Surface;
  method: string;
  goal: 'quality' | 'cost';
  baseline: Subject;
  /** The best on the selection cases. Unset if none beat the baseline there. */
  winner?: Subject;
  /** The winner as the method wrote it, with its SHA-256. For code, a patch on `winner.code.commit`. */
  candidate?: { text: string; digest: string };
  /** What would make the winner live. Empty if the profile is in no file. */
  changes: Change[];
  /** The file that the baseline's profile was read from. */
  profilePath?: string;
  /** `path` is absolute, and unset for a suite that was made in code. */
  suite: { name: string; path?: string; evaluationId?: string };
  /** For judges that name none. The final cases need the same. */
  judgeModel: string;
  /** The baseline's model, a digest of the runtime's defaults, tools and skills, and whether calls could be approved. */
  conditions: { model: string; settings: string; approving: boolean };
  /** Each case's digest, by its id. */
  cases: Record<Split, Record<string, string>>;
  /** Mean scores on the selection cases. */
  scores: { baseline: number; winner?: number };
  /** The mean cost of an attempt there. */
  attemptUsd: { baseline: number | null; winner?: number | null };
  /** The baseline's failed attempts, on the cases where it was measured. */
  failures: { conversation: string; case: string; feedback: string }[];
  /** How many candidates were put forward, refused ones included. */
  tried: number;
  costUsd: number | null;
  /** @internal Its scores rest on something that no digest covers, so the same request searches anew. */
  unrepeatable?: boolean;
}
