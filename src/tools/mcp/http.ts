// Streamable HTTP. The SDK's transport leaves a request waiting when its stream breaks; this one fails it.
import { setImmediate } from 'node:timers/promises';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport, TransportSendOptions } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, isJSONRPCRequest, type JSONRPCMessage, type RequestId } from '@modelcontextprotocol/sdk/types.js';
import { field, systemClock, within } from '../../core/index.js';

const CLOSE_TIMEOUT_MS = 1000;

function capped(maxBytes: number): TransformStream<Uint8Array, Uint8Array> {
  let size = 0;
  return new TransformStream({
    transform(chunk, controller) {
      if ((size += chunk.length) > maxBytes) throw new Error(`It sent a message of over ${maxBytes} bytes.`);
      controller.enqueue(chunk);
    },
  });
}

export class HttpTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  readonly #inner: StreamableHTTPClientTransport;
  /** The state of each unanswered request. The SDK tries to resume a broken stream if its events had ids. */
  readonly #open = new Map<RequestId, 'plain' | 'resumable' | 'resuming'>();

  constructor(
    url: URL,
    private readonly options: { headers: Record<string, string>; fetch: typeof fetch; maxMessageBytes: number },
  ) {
    this.#inner = new StreamableHTTPClientTransport(url, {
      requestInit: { headers: options.headers },
      fetch: (target, init) => this.#fetch(target, init),
    });
    this.#inner.onclose = () => this.onclose?.();
    this.#inner.onmessage = (message) => {
      if (!('method' in message) && message.id !== undefined) this.#open.delete(message.id);
      this.onmessage?.(message);
    };
    this.#inner.onerror = ({ message }) => {
      if (!message.startsWith('Maximum reconnection attempts')) return;
      for (const [id, state] of this.#open) if (state === 'resuming') this.#lose(id);
    };
  }

  start(): Promise<void> {
    return this.#inner.start();
  }

  setProtocolVersion(version: string): void {
    this.#inner.setProtocolVersion(version);
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!isJSONRPCRequest(message)) return this.#inner.send(message, options);
    const { id } = message;
    const onresumptiontoken = () => this.#open.get(id) === 'plain' && this.#open.set(id, 'resumable');
    this.#open.set(id, 'plain');
    await this.#inner.send(message, { ...options, onresumptiontoken }).catch((error: unknown) => {
      this.#open.delete(id);
      throw error;
    });
  }

  async close(): Promise<void> {
    await within(
      systemClock,
      CLOSE_TIMEOUT_MS,
      this.#inner.terminateSession().catch(() => {}),
    );
    await this.#inner.close();
  }

  async #fetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
    // Refuse the stream for server-initiated messages. They are not used, and it would keep the process alive.
    if (init.method === 'GET' && !new Headers(init.headers).has('last-event-id'))
      return new Response(null, { status: 405 });
    const { fetch, maxMessageBytes } = this.options;
    const response = await fetch(url, init);
    if (!response.body || response.status !== 200 || typeof init.body !== 'string') return response;

    const id = field(JSON.parse(init.body), 'id') as RequestId;
    const { readable, writable } = capped(maxMessageBytes);
    const isStream = /event-stream/i.test(response.headers.get('content-type') ?? '');
    const ended = async () => {
      await setImmediate(); // the SDK has yet to read the last events
      if (this.#open.get(id) === 'resumable') this.#open.set(id, 'resuming');
      else if (isStream && this.#open.has(id)) this.#lose(id);
    };
    void response.body.pipeTo(writable).then(ended, ended);
    return new Response(readable, response);
  }

  #lose(id: RequestId): void {
    this.#open.delete(id);
    this.onmessage?.({ jsonrpc: '2.0', id, error: { code: ErrorCode.ConnectionClosed, message: 'Connection closed' } });
  }
}
