// The stored format. A change that an earlier release could not have written needs a new format version.
import type {
  Finish,
  Json,
  JsonObject,
  ReplyPart,
  Sections,
  ToolResult,
  ToolSpec,
  Usage,
  UserPart,
} from './messages.js';

/** All that precedes the first message, as rendered, and what it was rendered from. */
export interface Setup {
  model: string;
  profile: JsonObject;
  /** The reasoning effort, cache policy and output ceiling. */
  settings?: JsonObject;
  tools: ToolSpec[];
  system: string;
  /** What MCP servers offered, so that a later turn shows the same tools whatever they do then. */
  mcp?: JsonObject;
}

/** Dollars a million tokens. Of the tiers, the last whose `above` the prompt exceeds applies, or else the first. */
export interface PriceList {
  contextWindow?: number;
  tiers: { above: number; input: number; output: number; cacheRead?: number; cacheWrite?: number }[];
}

/** Dollars a token, under the model's cache policy. */
export interface Rates {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

/** For one turn and all its workers, across every process that works on it. */
export interface Limits {
  maxCostUsd?: number;
  /** Input and output, cached tokens included. */
  maxTokens?: number;
  /** One wrap-up follows an agent's last. */
  maxRounds?: number;
  /** By the clock, from the turn's first start. */
  maxSeconds?: number;
}

export type Amounts = { usd: number; tokens: number; rounds: number };

export interface Budget extends Limits {
  /** How many levels of workers there may be. */
  maxDepth?: number;
  /** How many workers may be at work at once, in the whole tree. */
  maxConcurrency?: number;
  /** A further cap, on all runs in the namespace that give this name. */
  shared?: { name: string; maxCostUsd: number };
}

/** A ledger that an agent draws on, with the caps that it holds that agent to. */
export interface Account {
  id: string;
  /** Unset for the budget of a turn. */
  shared?: string;
  caps: Partial<Amounts>;
}

export interface Bill {
  /** The sum of what providers counted. */
  usage: Usage;
  /** The part of the cost that is known. */
  knownUsd: number;
  /** What budgets add for requests whose cost is not known. */
  assumedUsd: number;
  /** Requests that may have been charged for, with no full count or no price. */
  unknownRequests: number;
  /** Those that count against a limit, which wrap-ups do not. */
  rounds: number;
}

/** A shell command, or the name of a function in the runtime's registry. */
export type Check = string | { name: string };

/** What one request cost. `null` is unknown, not zero. */
export interface Charge {
  usage: Usage | null;
  usd: number | null;
  /** Set when the provider's count is missing or partial: what budgets assume on top of `usd`. */
  assumedUsd?: number;
}

export interface PrefixBreak {
  round: number;
  /** `tools`, `system`, `settings` or `messages[N]`. */
  where: string;
  reason: string;
  planned: boolean;
  tokensLost: number;
}

/** One block of a request as it was sent: its place, its hash and its length. */
export type BlockPrint = [where: string, hash: string, chars: number];

export interface PrefixRecord {
  /** This request's blocks are the first `kept` of the previous request's, then `added`. */
  kept: number;
  added: BlockPrint[];
  broke?: PrefixBreak;
}

export type RebaseReason = 'rent' | 'cold' | 'window' | 'summary' | 'image' | 'model' | 'profile' | 'upgrade';

/** The only way in which sent history changes. Messages are named by the `seq` of the entry that added them. */
export interface Rebase {
  reason: RebaseReason;
  /** Calls that become their digests. */
  fold: string[];
  dropSections: [seq: number, name: string][];
  dropReasoning: boolean;
  /** Replaces the project guides at the head of the conversation. */
  guides?: string;
  /** Messages before `before` are replaced by `parts`. */
  evict?: { before: number; parts: UserPart[] };
  /** Messages before this one form the settled zone. */
  settledBefore: number;
}

export type Outcome = 'succeeded' | 'failed' | 'exhausted' | 'interrupted' | 'blocked' | 'cancelled';

export interface Ending {
  outcome: Outcome;
  /** Whether a check accepted the work. */
  checked: boolean;
  output?: Json;
  /** `sharedBudget` is set, to its name, when the limit was a shared budget's and not the turn's own. */
  error?: { code: string; message: string; sharedBudget?: string };
  /** For a failure: before any work, in the work, or in what the work depends on. */
  failedIn?: 'start' | 'work' | 'check' | 'service';
  /** Whether running the turn again picks it up, rather than returning this ending. */
  resumable: boolean;
}

/** What a provider's overflow error taught: the window's size, and a size to assume for the refused prompt. */
export interface Overflow {
  windowTokens: number;
  promptTokens: number;
  /** Whether the provider named the size. */
  reported: boolean;
}

export type Purpose = 'work' | 'summary' | 'renewal';
export type Confinement = 'sandboxed' | 'disabled' | 'unavailable';

export interface ApprovalRequest {
  /**
   * `network` and `no-sandbox` would widen the sandbox. `sandbox-unavailable` asks to go on without one. A `question`
   * wants an `answer`. `check-edits` asks to accept work that passes only with changes to the check's own files.
   */
  kind: 'tool' | 'question' | 'network' | 'no-sandbox' | 'sandbox-unavailable' | 'check-edits';
  question: string;
  /** What an answer of "always" would allow from now on, in words. Without one, it allows only this call. */
  scope?: string;
  /** @internal A plain yes allows the scope for the rest of the turn. */
  forTurn?: boolean;
}

/** The call that an approval is for, as the tool would get it. */
export type ToolInUse = { name: string; input: JsonObject };

export interface Decision {
  approved: boolean;
  always?: boolean;
  reason?: string;
  answer?: string;
}

/** Ignored files that an isolated worker made and its patch does not hold. */
export interface KeptFiles {
  /** It lasts until the lead's conversation is deleted. */
  folder: string;
  /** The first hundred, from `folder`. */
  files: string[];
  count: number;
}

/** How a turn stands, or ended. `bill` covers its workers too. */
export interface TurnSummary {
  model: string;
  text: string;
  rounds: number;
  bill: Bill;
  breaks: PrefixBreak[];
  confinement?: Confinement;
  ending: Ending;
}

/** One attempt at a worker's task. Its bills are those of the worker's whole turn, earlier attempts included. */
export interface Spawn {
  /** The worker's conversation. */
  worker: string;
  key: string;
  name: string;
  digest: string;
  /** Which of the worker's turns this is, and how long its stream and how large its bill were before this attempt. */
  turn: number;
  from: number;
  before: Bill;
  budget: Limits;
  /** What is reserved for it. In all else it draws on its lead's accounts. */
  held: Partial<Amounts>;
  workspace: 'read-only' | 'isolated' | 'shared';
  /** The call that spawned it. */
  call?: string;
  /** What to start it with again after a crash. Unset when its caller waits for it, and so asks again. */
  assignment?: { task: string; profile?: JsonObject; check?: Check; forked?: boolean };
}

type ApprovalEvent =
  | { type: 'approval_requested'; id: string; call: string; request: ApprovalRequest; tool?: ToolInUse }
  | ({ type: 'approval_decided'; id: string } & Decision);

type WorkerEvent =
  | ({ type: 'worker_spawned' } & Spawn)
  | { type: 'worker_cancelled'; worker: string; reason: string }
  /** It stopped with its lead, and goes on with it. */
  | { type: 'worker_paused'; worker: string; bill: Bill }
  /** `patch` is the blob with an isolated worker's changes. */
  | { type: 'worker_settled'; worker: string; key: string; summary: TurnSummary; patch?: string; kept?: KeptFiles }
  /** Written in one append with the entry of the other's inbox. */
  | { type: 'sent'; to: string; event: InboxEvent }
  /** The model has been shown this many of the settlements, findings and questions that were waiting, oldest first. */
  | { type: 'heard'; count: number }
  /** A call ended the turn, or handed in its answer. */
  | { type: 'concluded'; ending?: Ending; answer?: string }
  /** In the root of a run: what a worker beneath it has asked the user, or been told. */
  | { type: 'relayed'; worker: string; event: ApprovalEvent | { type: 'warned'; message: string } }
  /** The first entry of a fork. `inherited` is its lead's context, as `State` of that `shape` held it. Its places count up to `base`. */
  | { type: 'forked'; base: number; shape: string; inherited: JsonObject };

export type ConversationEvent =
  | ApprovalEvent
  | WorkerEvent
  | { type: 'configured'; setup: Setup; guides?: string }
  | {
      type: 'turn_started';
      task: string;
      note: Sections;
      budget: Budget;
      accounts: Account[];
      check?: Check;
      output?: JsonObject;
      /** The schema was zod's, and may check more than `output` says. */
      outputIsCode?: boolean;
      readOnly?: boolean;
      allowCheckEdits?: boolean;
      /** A goal that the user set. */
      recorded?: Sections;
      digest: string;
    }
  /** What the public price list said of a model. `null` is that it had no entry. */
  | { type: 'priced'; model: string; listed: PriceList | null }
  | { type: 'turn_resumed'; budget: Budget; accounts: Account[] }
  | { type: 'noted'; sections: Sections }
  | {
      type: 'noticed';
      about: 'wrap-up' | 'more-rounds' | 'cut-off' | 'setback' | 'news' | 'no-answer' | 'repeating';
      text: string;
    }
  /** The inbox has been read up to `through`, and these of its messages go to the model. */
  | { type: 'delivered'; through: number; messages: { id: number; text: string }[]; reports?: Report[] }
  | { type: 'warned'; message: string }
  | {
      type: 'request_started';
      purpose: Purpose;
      estimateTokens: number;
      estimateUsd: number;
      reserved: Amounts;
      rates?: Rates;
    }
  | {
      type: 'request_failed';
      message: string;
      charge?: Charge;
      retryInMs?: number;
      /** How much longer an outage will be waited out. */
      waitLeftMs?: number;
      overflow?: Overflow;
    }
  | {
      type: 'replied';
      parts: ReplyPart[];
      finish: Finish;
      reasoningTokens: number;
      charge: Charge;
      prefix: PrefixRecord;
    }
  | { type: 'summarised'; text: string; charge: Charge; broke?: PrefixBreak }
  | { type: 'renewed'; charge: Charge }
  | { type: 'rebased'; rebase: Rebase }
  /** `parent` is the call whose program made this one. The model sees neither such a call nor its result. */
  | { type: 'call_started'; id: string; name: string; input: JsonObject; parent?: string }
  | {
      type: 'call_finished';
      id: string;
      name: string;
      result: ToolResult;
      parent?: string;
      /** The version of a file that the agent now knows. */
      file?: { path: string; version: string };
      /** Goals and decisions that the call recorded. */
      sections?: Sections;
    }
  /** What a tool reported as its own cost. */
  | { type: 'spent'; id: string; usd: number }
  | { type: 'confined'; confinement: Confinement; warning?: string }
  /** The blob lists the check's files as they were before the turn's first call. */
  | { type: 'baseline_taken'; blob: string }
  | {
      type: 'checked';
      subject: 'check' | 'output' | 'hook';
      passed: boolean;
      text: string;
      broken?: boolean;
      /** After a command's failure: a fingerprint of the workspace. */
      files?: string;
      /** The check's own files, where it failed only once the turn's changes to them were taken away. */
      edited?: string[];
    }
  | { type: 'turn_finished'; ending: Ending };

/** An entry of an account's stream: its balance, once `conversation` had changed it. */
export interface LedgerEvent {
  type: 'charged';
  conversation: string;
  spent: Amounts;
  /** Reserved for workers. */
  held: Amounts;
  /** Reserved for requests. */
  inFlight: Amounts;
}

/** From a worker to its lead. */
export interface Report {
  type: 'finding' | 'question';
  id: string;
  worker: string;
  text: string;
}

/** An entry of a conversation's inbox, which anyone may write. A message is for one `turn`, counted from 1. */
export type InboxEvent =
  | { type: 'message_posted'; turn: number; text: string; from?: string; reason?: string }
  | { type: 'reported'; report: Report }
  /** With no `answer`, the lead could not give one. */
  | { type: 'question_answered'; id: string; answer?: string }
  | ({ type: 'approval_answered'; id: string } & Decision);

/** The newest entry of a shelf's stream is its value. */
export interface ShelfEvent {
  type: 'shelved';
  value: Json;
}

export type JournalEvent = ConversationEvent | LedgerEvent | InboxEvent | ShelfEvent;
