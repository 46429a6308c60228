// What is proposed, who approved it, and what came of putting it live. All of it is stored, as plain JSON.
import type { RuntimeOptions } from '../../runtime/index.js';
import type { Change, SearchResult, Surface } from '../search/index.js';

/** `quality` asks "better?", and `cost` "no worse, and cheaper?". */
export type Goal = SearchResult['goal'];

/** What went wrong in a run that has ended, as its journal has it. */
export interface Finding {
  run: string;
  task: string;
  outcome: string;
  problems: string[];
}

export interface Version {
  /** The SHA-256 of its bytes. */
  digest: string;
  text: string;
}

/** A file, or a record in a product's own store. Null is none. */
export interface Target {
  path: string;
  before: Version | null;
  after: Version | null;
  encoding?: Change['encoding'];
  /** For when the file has to be made again. */
  mode?: number;
  /** The uppermost of its folders that did not exist. */
  newFolder?: string;
}

/** Means over the final cases. */
export interface Figures {
  model: string;
  quality: number;
  costUsd: number | null;
  seconds: number;
}

export interface Measurement {
  goal: Goal;
  /** For the goal `cost`: the fall in quality that still counts as no worse. */
  margin?: number;
  decision: 'promote' | 'hold' | 'reject';
  /** Of quality: the candidate's, less the baseline's. */
  delta: number;
  interval: [number, number];
  /** For the goal `cost`: the same of a case's cost. Null if that is unknown, and a bound is null if there is none. */
  cost?: { delta: number; interval: [number | null, number | null] } | null;
  /** Cases, however often each was repeated. */
  n: number;
  repetitions: number;
  baseline: Figures;
  candidate: Figures;
  scores: [id: string, baseline: number, candidate: number][];
  /** How many earlier measurements had used any of these cases. Each was another chance to pass by luck. */
  earlierTrials: number;
  /** Unset if no call was denied. The candidate's figures and scores are those that count, after any discount. */
  denied?: {
    /** How many calls each side was denied, by tool. */
    baseline: Record<string, number>;
    candidate: Record<string, number>;
    /** The candidate's first few, each with its case and the start of its input. */
    examples: string[];
    /** The cases on which the candidate counts with a lower score or a higher cost than was measured. */
    discounted: string[];
    /** Tools that only the candidate was denied. With any, it is not promoted. */
    onlyCandidate: string[];
  };
  /** Set if tools and hooks were allowed to act outside the attempts. */
  allowEffects?: true;
  /** Without one, an agent could have found its grader. */
  sandbox: boolean;
  spentUsd: number | null;
}

export interface Proposal {
  format: 1;
  /** Of all the rest. Reviews and activations are bound to it. */
  digest: string;
  search: string;
  surface: Surface;
  why: string;
  findings: Finding[];
  /** Digests of what was measured. */
  sealed: { baseline: string; candidate: string; cases: Record<string, string> };
  /** The profile's file, with the hash of its snapshot before and after. */
  profile?: { path: string; before: string; after: string };
  targets: Target[];
  measurement: Measurement;
}

export interface Review {
  proposal: string;
  reviewer: string;
  verdict: 'approve' | 'reject' | 'request_changes';
  comment?: string;
}

export interface Activation {
  /** The same for every retry. */
  digest: string;
  action: 'activate' | 'restore';
  proposal: string;
  /** The restore or activation that this one reverses. */
  follows: string | null;
  authority: string;
  funder: string;
  transaction: string;
  /** Digests of what each target must hold now, and of what it is to hold. Null is nothing. */
  targets: { path: string; expected: string | null; digest: string | null }[];
  /** ISO 8601. With none, an activation expires a day after its approval, and a restore never does. */
  expiresAt: string | null;
}

export type CommitState = 'committed' | 'uncommitted' | 'uncertain';

export interface Refusal {
  code: 'not_promoted' | 'not_approved' | 'not_live' | 'expired' | 'conflict' | 'unsettled' | 'interrupted';
  message: string;
}

export interface ActivationOutcome {
  state: CommitState;
  /** Unset only when `reconcile` finds that none was ever begun. */
  activation?: Activation;
  /** Why it is not committed. */
  error?: Refusal;
  /** It was committed, and has been reversed since. */
  reversed?: true;
}

/** A product's own store, in place of files. */
export interface Transaction {
  name: string;
  /**
   * In one transaction: compares every target with `expected`, writes all the texts, and remembers `activation.digest`.
   * False, having written nothing, if a target differs. True, having written nothing, for a digest that it remembers.
   */
  commit(activation: Activation, texts: ReadonlyMap<string, string | null>): Promise<boolean>;
  /** Only reads. It is `uncommitted` only if no commit that is under way can still succeed. */
  status(activation: Activation): Promise<CommitState>;
}

export interface ReleaseOptions {
  /** Its `journal` holds the records. One that is given as an object is left open. */
  runtime?: RuntimeOptions;
  transaction?: Transaction;
}
