// Tells an answer from a reply that only looks like one, because it ended without a call.
import { isDigest } from '../context/index.js';
import { attempt, field, isRecord } from '../core/index.js';

export type NonAnswer = 'empty' | 'call-as-text';

/** A server without a parser for its model's reasoning leaves that in the text. */
const REASONING = /^\s*<(think|thinking|reasoning)>[\s\S]*?(<\/\1>|$)/;

/** How the model families mark a call. A tag counts only with a call's content after it, so prose may mention one. */
const CALL_MARKUP = new RegExp(
  [
    String.raw`<(\w+:)?(tool_calls?|function_calls?|tool_use|tool_code)>\s*([{[<]|\w+\s*[(<{\n])`,
    String.raw`[}>]\s*</(\w+:)?tool_call>`,
    String.raw`<function=\w|<(\w+:)?invoke name=`,
    String.raw`\[TOOL_(CALLS|REQUEST)\]\s*([[{]|\w+[[{])`,
    String.raw`<[|｜](python_tag|tool[_▁]call|DSML)[^>]{0,30}>\s*[\w{[<]{1,40}[^\w ]`,
    String.raw`\bto=functions\.\w`,
  ].join('|'),
);
const FENCE = /```(\w*)[ \t]*\n?([\s\S]*?)```/g;
const ARGUMENT_KEYS = ['arguments', 'parameters', 'input', 'args'];

function isCallJson(text: string, tools: readonly string[]): boolean {
  const [first] = [attempt((): unknown => JSON.parse(text))].flat();
  const call = [field(first, 'tool_calls', 0, 'function'), field(first, 'function'), first].find(isRecord);
  const name = call?.name ?? call?.tool;
  return tools.some((tool) => tool === name) && ARGUMENT_KEYS.some((key) => call?.[key] !== undefined);
}

function isCall(text: string, tools: readonly string[], wantsJson: boolean): boolean {
  const fences = [...text.matchAll(FENCE)];
  const last = text.endsWith('```') ? fences.at(-1) : undefined;
  // Code within an answer is a quotation, unless the reply ends with it.
  const unquoted = text.replace(FENCE, '').replace(/`[^`\n]*`/g, '');
  const body = last?.[2]?.trim() ?? text;
  if (CALL_MARKUP.test(unquoted) || (last?.index === 0 && CALL_MARKUP.test(body))) return true;
  if (/^tool_(code|call)$/.test(last?.[1] ?? '') || isDigest(text)) return true;
  if (tools.includes(/^\[?(\w+)\((\w+=|\{)[\s\S]*\)\]?$/.exec(text)?.[1] ?? '')) return true;
  return !wantsJson && [body, body.slice(body.search(/^[{[]/m))].some((json) => isCallJson(json, tools));
}

/** Undefined for a real answer. `tools` are those that the model was offered. */
export function nonAnswerIn(reply: string, tools: readonly string[], wantsJson: boolean): NonAnswer | undefined {
  const text = reply.replace(REASONING, '').trim();
  if (!text) return 'empty';
  // In a JSON answer, markup is data.
  const isData = wantsJson && attempt((): unknown => JSON.parse(text)) !== undefined;
  return tools.length && !isData && isCall(text, tools, wantsJson) ? 'call-as-text' : undefined;
}
