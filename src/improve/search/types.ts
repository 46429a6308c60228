// What a search hands to a proposal.
import type { Split, Subject } from '../eval/index.js';

/** `skill:NAME` is one skill of the profile. */
export type Surface = 'prompt' | `skill:${string}` | 'instructions' | 'tools' | 'profile' | 'code' | 'knowledge';

/** A live file, as it was when the search began and as the candidate has it. Null is no file. */
export interface Change {
  /** Absolute. */
  path: string;
  before: string | null;
  after: string | null;
}

/** Stored in the journal, and nowhere live. */
export interface SearchResult {
  format: 1;
  /** A digest of the profile, cases, judges, models, method and `evaluationId`. */
  id: string;
  surface: Surface;
  method: string;
  baseline: Subject;
  /** The best on the selection cases. Unset if none beat the baseline there. */
  winner?: Subject;
  /** What would make the winner live. */
  changes: Change[];
  /** The file that the baseline's profile was read from. */
  profilePath?: string;
  /** Each case's digest, by its id. */
  cases: Record<Split, Record<string, string>>;
  /** Mean scores on the selection cases. */
  scores: { baseline: number; winner?: number };
  tried: number;
  costUsd: number | null;
}
