// A loopback server that sends exactly the events that a test gives it, in each provider's format.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { text as textIn } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { onTestFinished } from 'vitest';
import { agent } from '../../test/harness.js';

export const data = (event) => `data: ${JSON.stringify(event)}\n\n`;
const named = (type, event = {}) => `event: ${type}\n${data({ type, ...event })}`;

/** Every finished reply below counts 1,000 tokens in and 10 out, which at `PRICE` comes to `USD`. */
const PRICE = { input: 10, output: 50 };
export const USD = (1000 * 10 + 10 * 50) / 1e6;

export const chat = {
  open: () => [],
  text: (content) => data({ choices: [{ delta: { content } }] }),
  call: (name, input, index = 0) =>
    data({
      choices: [
        { delta: { tool_calls: [{ index, id: `c${index}`, function: { name, arguments: JSON.stringify(input) } }] } },
      ],
    }),
  end: (finish_reason = 'stop', prompt_tokens = 1000) => [
    data({ choices: [{ delta: {}, finish_reason }] }),
    data({ choices: [], usage: { prompt_tokens, completion_tokens: 10 } }),
    'data: [DONE]\n\n',
  ],
  ping: ': PROCESSING\n\n',
};

const anthropic = {
  open: () => [
    named('message_start', { message: { id: 'm', usage: { input_tokens: 1000, output_tokens: 1 } } }),
    named('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
  ],
  text: (text) => named('content_block_delta', { index: 0, delta: { type: 'text_delta', text } }),
  call: (name, input) =>
    named('content_block_start', { index: 1, content_block: { type: 'tool_use', id: 'c', name, input: {} } }) +
    named('content_block_delta', {
      index: 1,
      delta: { type: 'input_json_delta', partial_json: JSON.stringify(input) },
    }) +
    named('content_block_stop', { index: 1 }),
  end: (stop_reason = 'end_turn') => [
    named('content_block_stop', { index: 0 }),
    named('message_delta', { delta: { stop_reason }, usage: { output_tokens: 10 } }),
    named('message_stop'),
  ],
  ping: named('ping'),
};

const candidate = (part, finishReason) => [{ content: { role: 'model', parts: [part] }, finishReason }];

const gemini = {
  open: () => [],
  text: (text) => data({ candidates: candidate({ text }) }),
  call: (name, args) => data({ candidates: candidate({ functionCall: { name, args } }) }),
  end: (reason = 'STOP') => [
    data({
      candidates: candidate({ text: '' }, reason),
      usageMetadata: { promptTokenCount: 1000, candidatesTokenCount: 10 },
    }),
  ],
  ping: ': ping\n\n',
};

const item = (stage, item, output_index = 0) => named(`response.output_item.${stage}`, { output_index, item });

export const responses = {
  open: () => [item('added', { type: 'message', id: 'msg' })],
  text: (delta, item_id = 'msg') => named('response.output_text.delta', { item_id, output_index: 0, delta }),
  message: (id, phase, text) => [
    item('added', { type: 'message', id, phase }),
    responses.text(text, id),
    item('done', { type: 'message', id, phase }),
  ],
  call(name, input) {
    const call = { type: 'function_call', id: 'fc', call_id: 'c', name, arguments: JSON.stringify(input) };
    return item('added', call, 1) + item('done', { ...call, status: 'completed' }, 1);
  },
  /** `ending` is a status, or the response's own fields. */
  end(ending = 'completed') {
    const { event, ...fields } = typeof ending === 'string' ? { status: ending } : ending;
    const response = { usage: { input_tokens: 1000, output_tokens: 10 }, ...fields };
    return [named(`response.${event ?? fields.status}`, { sequence_number: 9, response })];
  },
  ping: named('keepalive'),
};

export const FORMATS = {
  'anthropic/x': anthropic,
  'openai/x': responses,
  'google/x': gemini,
  'openrouter/x': chat,
  'ollama/x': chat,
  'compatible/x': chat,
};

/**
 * An agent whose `model` is served by `answer(body, number, response)`, which returns the events to send, if any.
 * `routes` has the JSON of the server's other paths.
 */
export async function served(model, answer, { routes = {}, headers = {}, env = {}, ...options } = {}) {
  const [bodies, paths] = [[], []];
  async function handle(request, response) {
    const sent = await textIn(request);
    paths.push(request.url);
    if (!request.url.startsWith('/v1')) {
      const json = routes[request.url]?.();
      return response.writeHead(json ? 200 : 404).end(JSON.stringify(json));
    }
    const events = answer(JSON.parse(sent), bodies.push(JSON.parse(sent)), response);
    if (!events) return;
    response.writeHead(200, { 'content-type': 'text/event-stream', ...headers }).flushHeaders();
    await pipeline(Readable.from(events), response).catch(() => {}); // the client may leave first
  }
  const server = createServer((request, response) => void handle(request, response));
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  const { port } = server.address();
  const names = ['ANTHROPIC', 'OPENAI', 'GOOGLE_GEMINI', 'OPENROUTER', 'OPENAI_COMPATIBLE'];
  const addresses = [...names.map((name) => `${name}_BASE_URL`), 'OLLAMA_HOST'];
  const place = await agent({
    ...options,
    env: { ...Object.fromEntries(addresses.map((name) => [name, `http://127.0.0.1:${port}`])), ...env },
    runtime: { model, prices: { [model]: PRICE } },
  });
  return { ...place, bodies, paths, stop, restart: () => server.listen(port, '127.0.0.1') };
}
