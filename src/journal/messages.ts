// What a conversation is made of, in no vendor's terms.

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

/** What a provider attached to a part and wants back unchanged: signatures, encrypted reasoning, item ids. */
export type VendorData = Record<string, JsonObject>;

export interface ToolSpec {
  name: string;
  description: string;
  inputSchema: JsonObject;
}

export interface ToolCall {
  type: 'call';
  /** The provider's id, which pairs the call with its result on the wire. */
  wireId: string;
  name: string;
  input: JsonObject;
  /** Why the call must not run: its arguments were cut off, or were not JSON. */
  refusal?: string;
  vendor?: VendorData;
}

/** `commentary` marks text that the model has labelled as a remark on its way to the answer. */
export type ReplyPart =
  { type: 'text' | 'reasoning'; text: string; commentary?: boolean; vendor?: VendorData } | ToolCall;

export type Finish = 'stop' | 'length' | 'paused' | 'refusal';

export interface Image {
  mediaType: string;
  /** Base64. */
  data: string;
}

/** The stretch of a file, or of a command's output, that a result puts in front of the model. */
export interface View {
  subject: string;
  /** Equal for two calls that asked for the same stretch. */
  request: string;
  version: string;
  /** Lines or characters, from 1. The stretch is empty when `to` is less than `from`. */
  from: number;
  to: number;
  whole: boolean;
}

export interface ToolResult {
  /** As the model sees it: bounded, or relative to `basedOn`. */
  text: string;
  isError: boolean;
  image?: Image;
  /** The line that stands for the call and its result once they are folded. */
  digest: string;
  /** The blob with the complete text, where `text` is not that. */
  blob?: string;
  view?: View;
  /** The earlier call that must stay in sight for `text` to make sense. */
  basedOn?: string;
  /** It never folds. */
  pinned?: boolean;
  denied?: DeniedCall;
}

/** A call that was not allowed to run. */
export interface DeniedCall {
  tool: string;
  input: JsonObject;
  /**
   * `measurement` denies what would reach outside an attempt that is being measured, and production might have run it.
   * `rules` are the permissions, the hooks and approvals. `program` means that a program could not wait for approval.
   */
  by: 'measurement' | 'rules' | 'program';
}

/** Sections of a context note by name. A later section replaces an earlier one of the same name. */
export type Sections = Record<string, string>;

export type UserPart =
  { type: 'task' | 'message' | 'notice' | 'summary'; text: string } | { type: 'note'; sections: Sections };

export interface Usage {
  /** The whole prompt, cached tokens included. */
  inputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** Reasoning included. */
  outputTokens: number;
}

export const textOf = (parts: readonly ReplyPart[]): string =>
  parts.map((part) => (part.type === 'text' ? part.text : '')).join('');

export const answerOf = (parts: readonly ReplyPart[]): string =>
  textOf(parts.filter((part) => part.type === 'text' && !part.commentary));

export const callsOf = (parts: readonly ReplyPart[]): ToolCall[] => parts.filter((part) => part.type === 'call');
