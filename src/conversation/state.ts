// A conversation's state is a fold over its journal entries, and nothing else. It is plain JSON, so it can be snapshotted.
import { type Context, emptyContext, type LastRequest, type Measure } from '../context/index.js';
import type {
  Account,
  Amounts,
  ApprovalRequest,
  Bill,
  Budget,
  Check,
  Confinement,
  Ending,
  Finish,
  JsonObject,
  PrefixBreak,
  PriceList,
  Purpose,
  Sections,
  Setup,
  ToolInUse,
} from '../journal/index.js';
import { emptyBill } from './bill.js';
import type { Repeats } from './repeats.js';
import { noWorkers, type WorkerState } from './worker-state.js';

/** Change it whenever `State`, or the way that entries fold into it, changes. Old snapshots are then ignored. */
export const STATE_SHAPE = '6';

export interface TurnState {
  seq: number;
  startedAt: number;
  task: string;
  /** Of the profile, task, check and inputs: what a key is bound to. */
  digest: string;
  budget: Budget;
  accounts: Account[];
  check?: Check;
  output?: JsonObject;
  outputIsCode?: boolean;
  readOnly?: boolean;
  allowCheckEdits?: boolean;
  /** The blob that lists the check's files as the turn found them. */
  baseline?: string;
  toldOfCheckEdits?: boolean;
  /** Questions about calls that have no result yet: those that stand, and those that were approved. */
  approvals: (ApprovalRequest & { id: string; call: string; tool?: ToolInUse; approved?: boolean; answer?: string })[];
  /** The scopes that a yes has allowed for the rest of the turn. */
  allowed?: string[];
  /** The newest question that it put to its lead in this attempt. */
  asked?: string;
  /** Set once a call has ended the turn, or handed in its answer. */
  concluded?: { ending?: Ending };
  rounds: number;
  /** Rounds in a row whose work was lost to the output limit or could not be shown, and the last of them. */
  setbacks: { count: number; round: number };
  bill: Bill;
  breaks: PrefixBreak[];
  /** The newest reply's prose. */
  text: string;
  /** How the newest reply ended, while it stands as an answer that is yet to be judged. */
  answered?: Finish;
  /** When the newest reply was recorded. */
  repliedAt?: number;
  /** Whether that reply had no prose of its own, though `text` may hold the start of an answer that was cut off. */
  saidNothing?: boolean;
  /** Replies in a row that were sent back for being no answer. */
  nonAnswers: number;
  repeats: Repeats;
  rejections: number;
  /** The check's newest failure that the model has been shown, and whether it has made a call since. */
  rejected?: { gist: string; files?: string; actedSince?: boolean };
  cutOffs: number;
  checkPassed: boolean;
  /** Whether the check could not run, the last time that it was tried. */
  checkBroken?: boolean;
  wrapUp?: 'asked' | 'given';
  confinement?: Confinement;
  ending?: Ending;
  /** The entry that last ended it. */
  endedAt?: number;
}

export interface State extends WorkerState {
  seq: number;
  /** A fork's context goes on from its lead's, so the place of an entry there is its `seq` plus this. */
  base: number;
  setup?: Setup;
  priced?: { model: string; listed: PriceList | null; at: number };
  context: Context;
  turns: number;
  /** The start of the first task. */
  title: string;
  /** Of all turns. */
  bill: Bill;
  /** How far the inbox has been read. */
  inboxSeq: number;
  turn?: TurnState;
  /** The version of each file that the agent last saw. */
  files: Record<string, string>;
  /** The goal, progress and decisions that the agent has recorded. */
  recorded: Sections;
  /** The request that is in flight, or was when the process died. */
  pending?: { purpose: Purpose; estimateTokens: number; estimateUsd: number; reserved: Amounts; at: number };
  lastRequest: LastRequest;
  /** When the provider's cache last held the prompt, and how much of it. */
  cache?: { at: number; tokens: number };
  measure?: Measure;
  /** Learned from the provider's overflow errors. */
  window?: { tokens: number; reported: boolean; at: number };
  /** Overflows since the context last changed. */
  overflows: number;
  runsCommands?: boolean;
  /** Rounds in a row that should have been read from the cache, and were not. */
  missedRounds: number;
}

export const emptyState = (): State => ({
  ...noWorkers(),
  seq: 0,
  base: 0,
  missedRounds: 0,
  context: emptyContext(),
  turns: 0,
  title: '',
  bill: emptyBill(),
  inboxSeq: 0,
  files: {},
  recorded: {},
  lastRequest: { blocks: [], inputTokens: 0 },
  overflows: 0,
});
