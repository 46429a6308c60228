// The one interface behind which every provider stands.
import {
  type BlockPrint,
  type Finish,
  type Image,
  type Rates,
  type ReplyPart,
  type ToolSpec,
  type Usage,
} from '../journal/index.js';

export type CachePolicy = '5m' | '1h' | 'off';
export type ReasoningEffort = 'off' | 'low' | 'medium' | 'high' | 'xhigh' | 'max';

export interface ModelSettings {
  cache: CachePolicy;
  /** Unset leaves reasoning on, at the provider's own level. */
  reasoningEffort?: ReasoningEffort;
  maxOutputTokens?: number;
}

/** `mark` ends a zone that is worth a cache entry of its own. The last block needs none. */
export type UserBlock = { mark?: boolean } & (
  | { type: 'text'; text: string }
  | { type: 'result'; wireId: string; name: string; text: string; isError: boolean; image?: Image }
);

export type Message = { role: 'user'; blocks: UserBlock[] } | { role: 'assistant'; parts: ReplyPart[] };

export interface Prompt {
  tools: readonly ToolSpec[];
  system: string;
  messages: readonly Message[];
}

export interface ModelRequest extends Prompt {
  conversation: string;
  namespace: string;
  maxOutputTokens: number;
}

export interface Metering {
  usage: Usage | null;
  /** What the provider itself says that it charged. */
  usd?: number;
}

export interface Reply extends Metering {
  type: 'reply';
  parts: ReplyPart[];
  finish: Finish;
  reasoningTokens: number;
  /** The request as it really went out. */
  sent: BlockPrint[];
}

export interface Failure {
  type: 'failure';
  /**
   * `unreachable` is an address that has never answered. An `incomplete` reply ended without a good reason, and an
   * `endless` one was cut off here.
   */
  kind: 'transient' | 'unreachable' | 'incomplete' | 'endless' | 'overflow' | 'refused' | 'aborted';
  message: string;
  retryAfterMs?: number;
  /** Set when the provider's words suggest that it cannot take the request's images. */
  blamesImage?: boolean;
  /** The window's size, where an overflow error gives it. */
  windowTokens?: number;
  /** Present when the provider may have charged for the attempt. `streamedChars` is set unless its count is final. */
  partial?: Metering & { streamedChars?: number };
}

export interface SendOptions {
  signal: AbortSignal;
  /** The provider has begun to answer. */
  onBegin?: () => void;
  /** The deltas add up to `shownTextOf` the reply. */
  onText?: (delta: string) => void;
  /** The provider has sent only pings for a long time. */
  onQuiet?: (message: string) => void;
}

/** The window that a server says it has given to the model. */
export interface ServedWindow {
  tokens: number;
  /** Whether the server drops the start of a longer prompt, where others refuse it. */
  truncates: boolean;
  /** How the user can enlarge it. */
  remedy: string;
}

export type { Rates };

export interface Model {
  /** `PROVIDER/ID`, or a name in the runtime's registry. */
  readonly name: string;
  readonly contextWindow: number | undefined;
  /** It may become known, or change, with any reply. */
  readonly servedWindow: ServedWindow | undefined;
  /** Whether it is the test kit's model, whose counts are whatever its script says. */
  readonly isScripted: boolean;
  /** How long an outage is waited out. */
  readonly patienceMs: number;
  readonly maxOutputTokens: number;
  /** Whether reasoning is signed over all that precedes it, so that any rebase must strip it. */
  readonly bindsReasoning: boolean;
  /** How long an unused cache entry lives. Zero when nothing is cached, undefined when the provider does not say. */
  readonly cacheLifetimeMs: number | undefined;
  /** Undefined for a model with no known price. */
  rates(inputTokens: number): Rates | undefined;
  /** The rates, or for an unpriced model its vendor's usual ratios: fit to compare, not to bill. */
  relativeRates(inputTokens: number): Rates;
  /** Makes one attempt. Retries are the caller's, since each is journalled and counts against the budget. */
  send(request: ModelRequest, options: SendOptions): Promise<Reply | Failure>;
  /** Renews the cache entry for `request` without generating output. */
  readonly renew?: (request: ModelRequest, signal: AbortSignal) => Promise<({ type: 'renewal' } & Metering) | Failure>;
}
