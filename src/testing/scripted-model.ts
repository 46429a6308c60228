import { STATUS_CODES } from 'node:http';
import {
  APICallError,
  type LanguageModelV3,
  type LanguageModelV3CallOptions,
  type LanguageModelV3GenerateResult,
  type LanguageModelV3StreamPart,
  type LanguageModelV3ToolCall,
} from '@ai-sdk/provider';
import { messageOf } from '../core/index.js';
import { toParts } from './dialects/ai-sdk.js';
import { sizeOf } from './prompt.js';
import { NO_USAGE, playScript, type Reply, roundUsage, type Script, splitDeltas, type Usage } from './script.js';
import { type SeenRequest, viewPrompt } from './seen.js';

const FINISH_REASONS = { stop: 'stop', calls: 'tool-calls', length: 'length', refusal: 'content-filter' } as const;

export interface ScriptedModelOptions {
  id?: string;
  /** `false` leaves `requests` empty, for runs of thousands of rounds. */
  keepRequests?: boolean;
}

export interface ScriptedModel extends LanguageModelV3 {
  readonly requests: SeenRequest[];
  /** The reason for each request that the script could not answer. */
  readonly refusals: string[];
}

type Ending = Pick<LanguageModelV3GenerateResult, 'finishReason' | 'usage'>;

/** An in-process model that answers from a script. It has no cache, and accepts any prompt. */
export function scriptedModel(script: Script, options: ScriptedModelOptions = {}): ScriptedModel {
  const { id = 'model', keepRequests = true } = options;
  const requests: SeenRequest[] = [];
  const refusals: string[] = [];
  const ask = playScript(script);

  async function answer(call: LanguageModelV3CallOptions): Promise<{ reply: Reply; ending: Ending }> {
    call.abortSignal?.throwIfAborted();
    const seen = toSeenRequest(id, call);
    if (keepRequests) requests.push(seen);
    const asking = ask(seen).catch((error: unknown) => {
      refusals.push(messageOf(error));
      throw apiError(messageOf(error), { statusCode: 400, cause: error });
    });
    const reply = await unlessAborted(asking, call.abortSignal).finally(() => (seen.cost = 0));
    if (typeof reply.fail === 'object') {
      const { status, message = STATUS_CODES[status] ?? 'Overloaded', headers } = reply.fail;
      throw apiError(message, { statusCode: status, responseHeaders: headers });
    }
    const usage = reply.usage === null ? undefined : roundUsage(reply, { ...NO_USAGE, ...seen.usage });
    if (usage && !reply.fail) {
      const { inputTokens, cacheReadTokens, cacheWriteTokens } = usage;
      Object.assign(seen, { usage: { inputTokens, cacheReadTokens, cacheWriteTokens }, cost: inputTokens });
    }
    return { reply, ending: endingOf(reply, usage) };
  }

  return {
    specificationVersion: 'v3',
    provider: 'scripted',
    modelId: id,
    supportedUrls: {},
    requests,
    refusals,
    async doStream(call) {
      const { reply, ending } = await answer(call);
      return { stream: toStream(reply, ending, call.abortSignal) };
    },
    async doGenerate(call) {
      const { reply, ending } = await answer(call);
      if (reply.fail) await fault(reply, call.abortSignal);
      return { content: [...proseOf(reply), ...reply.calls.map(toolCall)], ...ending, warnings: [] };
    },
  };
}

function toSeenRequest(model: string, call: LanguageModelV3CallOptions): SeenRequest {
  const parts = toParts(call);
  const size = sizeOf(parts);
  const headers = Object.entries(call.headers ?? {}).flatMap(([name, value]) =>
    value ? [[name, value] as const] : [],
  );
  return {
    model,
    ...viewPrompt(parts),
    body: call,
    headers: Object.fromEntries(headers),
    usage: { inputTokens: size, cacheReadTokens: 0, cacheWriteTokens: 0 },
    cost: size,
    renewal: false,
    overflow: false,
  };
}

function toStream(reply: Reply, ending: Ending, signal?: AbortSignal): ReadableStream<LanguageModelV3StreamPart> {
  const parts: LanguageModelV3StreamPart[] = [{ type: 'stream-start', warnings: [] }];
  for (const { type, text } of proseOf(reply)) {
    parts.push({ type: `${type}-start`, id: type });
    for (const delta of splitDeltas(text)) parts.push({ type: `${type}-delta`, id: type, delta });
    parts.push({ type: `${type}-end`, id: type });
  }
  for (const call of reply.calls) {
    const { id, name, json } = call;
    parts.push({ type: 'tool-input-start', id, toolName: name });
    for (const delta of splitDeltas(json)) parts.push({ type: 'tool-input-delta', id, delta });
    parts.push({ type: 'tool-input-end', id }, toolCall(call));
  }
  if (reply.fail === 'error-event') parts.push({ type: 'error', error: overloaded() });
  if (!reply.fail) parts.push({ type: 'finish', ...ending });

  // The stream buffers nothing, because an error would discard the buffered parts.
  return new ReadableStream(
    {
      async pull(controller) {
        signal?.throwIfAborted();
        const part = parts.shift();
        if (part) controller.enqueue(part);
        else if (reply.fail === 'stall' || reply.fail === 'disconnect') await fault(reply, signal);
        else controller.close();
      },
    },
    { highWaterMark: 0 },
  );
}

function proseOf({ reasoning, text }: Reply): { type: 'reasoning' | 'text'; text: string }[] {
  return [
    ...(reasoning === undefined ? [] : [{ type: 'reasoning' as const, text: reasoning }]),
    ...(text ? [{ type: 'text' as const, text }] : []),
  ];
}

function toolCall({ id, name, json }: Reply['calls'][number]): LanguageModelV3ToolCall {
  return { type: 'tool-call', toolCallId: id, toolName: name, input: json };
}

function endingOf({ finish }: Reply, usage: Usage | undefined): Ending {
  return {
    finishReason: { unified: FINISH_REASONS[finish], raw: finish },
    usage: {
      inputTokens: {
        total: usage?.inputTokens,
        noCache: usage && usage.inputTokens - usage.cacheReadTokens - usage.cacheWriteTokens,
        cacheRead: usage?.cacheReadTokens,
        cacheWrite: usage?.cacheWriteTokens,
      },
      outputTokens: { total: usage?.outputTokens, text: undefined, reasoning: undefined },
    },
  };
}

function fault({ fail }: Reply, signal: AbortSignal | undefined): Promise<never> {
  if (fail === 'stall') return unlessAborted(new Promise<never>(() => {}), signal);
  return Promise.reject(
    fail === 'disconnect' ? apiError('The connection was lost.', { isRetryable: true }) : overloaded(),
  );
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}

const overloaded = () => apiError('Overloaded', { statusCode: 529 });

function apiError(message: string, details: Partial<ConstructorParameters<typeof APICallError>[0]>): APICallError {
  return new APICallError({ message, url: 'scripted:', requestBodyValues: undefined, ...details });
}
