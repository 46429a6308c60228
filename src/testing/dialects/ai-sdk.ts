import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  LanguageModelV3ToolResultOutput,
} from '@ai-sdk/provider';
import { type Content, callContent, flatten, type Message, type Part, resultContent, toolContent } from '../prompt.js';

type PromptPart = Exclude<LanguageModelV3Message['content'], string>[number];

/** Converts the prompt of an in-process call to parts. */
export function toParts({ prompt, tools = [] }: LanguageModelV3CallOptions): Part[] {
  const definitions = tools.map((tool) =>
    tool.type === 'function'
      ? toolContent(tool.name, tool.description, tool.inputSchema)
      : toolContent(tool.name, '', tool.args),
  );
  return flatten(definitions, prompt.map(toMessage));
}

function toMessage({ role, content }: LanguageModelV3Message): Message {
  if (role === 'system') return { role, content: [textContent(content)] };
  return { role: role === 'tool' ? 'user' : role, content: content.map(toContent) };
}

function toContent(part: PromptPart): Content {
  switch (part.type) {
    case 'text':
      return textContent(part.text);
    case 'reasoning':
      return { kind: 'reasoning', text: part.text, signature: '' };
    case 'file':
      return mediaContent(part.mediaType);
    case 'tool-call':
      return callContent(part.toolCallId, part.toolName, part.input);
    case 'tool-result':
      return resultContent(part.toolCallId, outputContent(part.output), part.output.type.startsWith('error'));
    case 'tool-approval-response':
      return { kind: 'other', text: '' };
  }
}

function outputContent(output: LanguageModelV3ToolResultOutput): Content[] {
  switch (output.type) {
    case 'text':
    case 'error-text':
      return [textContent(output.value)];
    case 'json':
    case 'error-json':
      return [textContent(JSON.stringify(output.value))];
    case 'execution-denied':
      return [textContent(output.reason ?? '')];
    case 'content':
      return output.value.map((item) =>
        item.type === 'text'
          ? textContent(item.text)
          : mediaContent(('mediaType' in item && item.mediaType) || item.type),
      );
  }
}

const textContent = (text: string): Content => ({ kind: 'text', text });

const mediaContent = (type: string): Content => ({ kind: type.startsWith('image') ? 'image' : 'other', text: '' });
