// One connection to a server, from its handshake to its end. Loading this file loads the SDK.
import { resolve } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { type ClientRequest, ErrorCode, McpError, ResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { type Clock, clip, codeOf, type Env, field, messageOf, within, withoutSecrets } from '../../core/index.js';
import { HttpTransport } from './http.js';
import type { McpServer } from './settings.js';
import { StdioTransport } from './stdio.js';

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
/** Deadlines are kept on the runtime's clock, so the SDK's own timeout is set to the longest that a timer allows. */
const NEVER_MS = 2 ** 31 - 1;
const NEVER_SENT = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

export interface McpHost {
  env: Env;
  fetch: typeof fetch | undefined;
  clock: Clock;
}

/**
 * A `stale` request did nothing, and may be sent again on a new session. The outcome of a `lost` request is unknown.
 */
export type Answer =
  { type: 'result'; result: Record<string, unknown> } | { type: 'refused' | 'stale' | 'lost'; why: string };

function createTransport(server: McpServer, folder: string, { env, fetch: given }: McpHost): Transport {
  const { command, args = [], cwd = '.', url = '', headers = {} } = server;
  const maxMessageBytes = MAX_MESSAGE_BYTES;
  if (command !== undefined) {
    const inherited = { ...withoutSecrets(env), ...server.env };
    return new StdioTransport({ command, args, env: inherited, cwd: resolve(folder, cwd), maxMessageBytes });
  }
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error('Its url must start with http:// or https://');
  return server.type === 'sse'
    ? new SSEClientTransport(new URL(url), { requestInit: { headers }, fetch: given })
    : new HttpTransport(new URL(url), { headers, fetch: given ?? fetch, maxMessageBytes });
}

function classifyError(error: unknown): Exclude<Answer['type'], 'result'> {
  if (error instanceof McpError)
    return error.code === Number(ErrorCode.ConnectionClosed) && error.message.endsWith('Connection closed')
      ? 'lost'
      : 'refused';
  const status = error instanceof StreamableHTTPError ? (error.code ?? 0) : 0;
  // The protocol answers a session that is gone with 404, and many servers with 400.
  if ([400, 404].includes(status) || NEVER_SENT.includes(codeOf(field(error, 'cause')) ?? '')) return 'stale';
  return status >= 300 && status < 500 ? 'refused' : 'lost';
}

export class Session {
  alive = true;
  readonly #client = new Client({ name: 'longhaul', version: '1' });
  readonly #transport: Transport;

  /** `server` has its variables expanded. `clean` takes the secrets out of a text. */
  constructor(
    server: McpServer,
    folder: string,
    private readonly host: McpHost,
    private readonly clean: (text: string) => string,
  ) {
    this.#transport = createTransport(server, folder, host);
    this.#client.onclose = () => (this.alive = false);
    // Close an SSE session on any error. Its transport would silently open a new stream, which has no session.
    this.#client.onerror = () => void (server.type === 'sse' && this.close());
  }

  get instructions(): string | undefined {
    return this.#client.getInstructions();
  }

  get hasTools(): boolean {
    return this.#client.getServerCapabilities()?.tools !== undefined;
  }

  async open(ms: number, signal: AbortSignal): Promise<void> {
    try {
      const connecting = this.#client.connect(this.#transport, { timeout: NEVER_MS });
      if (!(await within(this.host.clock, ms, connecting, signal)))
        throw new Error(`No answer in ${ms / 1000} seconds`);
    } catch (error) {
      const why = this.#explain(error);
      await this.close();
      throw new Error(why);
    }
  }

  /** Cancels the request if `signal` aborts, or after `ms` with neither an answer nor a report of progress. */
  async request(request: ClientRequest, ms: number, signal: AbortSignal): Promise<Answer> {
    const { clock } = this.host;
    const cancel = new AbortController();
    let deadline = clock.now() + ms;
    const onprogress = () => (deadline = clock.now() + ms);
    const answer = this.#client
      .request(request, ResultSchema, { signal: cancel.signal, timeout: NEVER_MS, onprogress })
      .then(
        (result): Answer => ({ type: 'result', result }),
        (error: unknown): Answer => ({ type: classifyError(error), why: this.#explain(error) }),
      );
    while (!signal.aborted && clock.now() < deadline)
      if (await within(clock, deadline - clock.now(), answer, signal)) return answer;
    cancel.abort('The client stopped waiting.');
    return { type: 'lost', why: signal.aborted ? 'It was cancelled.' : `No answer in ${ms / 1000} seconds.` };
  }

  async close(): Promise<void> {
    this.alive = false;
    await this.#transport.close();
  }

  #explain(error: unknown): string {
    const status = error instanceof StreamableHTTPError ? (error.code ?? 0) : 0;
    const cause = field(error, 'cause');
    const said = clip(this.clean(messageOf(cause ?? error) || (codeOf(cause) ?? '')), 1000)
      .replace(/^(MCP error -?\d+: |Streamable HTTP error: |Error POSTing to endpoint: ?)+/, '')
      .replace(/([^.])$/, '$1.');
    const remedy = [401, 403].includes(status) ? 'Give it a token in `headers`: there is no OAuth login.' : '';
    const describeExit =
      this.#transport instanceof StdioTransport && !this.alive && this.#transport.describeExit(this.clean);
    return [status > 0 && `HTTP ${status}.`, said, remedy, describeExit].filter(Boolean).join(' ');
  }
}
