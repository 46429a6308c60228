// The connection to one server. It opens when it is first needed, and opens again after the server has died.
import { setMaxListeners } from 'node:events';
import { findSecretValues, LonghaulError, messageOf, scrub, untilAborted } from '../../core/index.js';
import type { JsonObject } from '../../journal/index.js';
import { buildCatalogue } from './catalogue.js';
import { secretsOfServers } from './secrets.js';
import type { McpHost, Session } from './session.js';
import { type McpServer, resolved } from './settings.js';

/** This is long enough for `npx` to install a server. */
const START_MS = 60_000;
const SILENCE_MS = 300_000;
const MAX_PAGES = 1000;
const MAX_TOOLS = 5000;

export class Connection {
  readonly #closed = new AbortController();
  readonly #secrets: string[];
  #session: Session | undefined;
  #opening: Promise<Session> | undefined;

  constructor(
    private readonly name: string,
    private readonly server: McpServer,
    private readonly folder: string,
    private readonly host: McpHost,
  ) {
    this.#secrets = [...secretsOfServers({ server }, host.env), ...findSecretValues(host.env)];
    setMaxListeners(0, this.#closed.signal);
  }

  async list(): Promise<ReturnType<typeof buildCatalogue>> {
    const { signal } = this.#closed;
    const { hasTools, instructions } = await this.#open(signal);
    const tools: unknown[] = [];
    for (let pages = 0, cursor: unknown; hasTools && (pages === 0 || cursor); pages++) {
      if (pages >= MAX_PAGES || tools.length > MAX_TOOLS) throw this.#unavailable(`It lists over ${MAX_TOOLS} tools.`);
      const params = typeof cursor === 'string' ? { cursor } : {};
      const answer = await this.#request({ method: 'tools/list', params }, START_MS, signal);
      if (answer.type !== 'result') throw this.#unavailable(answer.why);
      tools.push(...[answer.result.tools ?? []].flat());
      cursor = answer.result.nextCursor;
    }
    return this.#redact(buildCatalogue(tools, instructions));
  }

  async call(name: string, input: JsonObject, signal: AbortSignal): Promise<Record<string, unknown>> {
    const params = { name, arguments: input };
    const answer = await this.#request({ method: 'tools/call', params }, this.server.timeout ?? SILENCE_MS, signal);
    if (answer.type === 'result') return this.#redact(answer.result);
    if (answer.type !== 'lost') throw new LonghaulError('mcp_error', `The MCP server ${this.name}: ${answer.why}`);
    throw new LonghaulError(
      'outcome_unknown',
      `The call to the MCP server ${this.name} has no result. ${answer.why}\nIts outcome is unknown: find out before you repeat it.`,
    );
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await this.#opening?.catch(() => {});
    await this.#session?.close();
  }

  /** A request is sent a second time only when the first is known to have done nothing. */
  async #request(...[request, ms, signal]: Parameters<Session['request']>): ReturnType<Session['request']> {
    const session = await this.#open(signal);
    const answer = await session.request(request, ms, signal);
    if (answer.type !== 'stale') return answer;
    session.alive = false;
    return (await this.#open(signal)).request(request, ms, signal);
  }

  async #open(signal: AbortSignal): Promise<Session> {
    if (this.#session?.alive) return this.#session;
    this.#opening ??= this.#connect().finally(() => (this.#opening = undefined));
    const opening = this.#opening;
    if (await untilAborted(opening, signal)) return opening;
    throw this.#unavailable('The run was interrupted while it started.');
  }

  async #connect(): Promise<Session> {
    try {
      const settings = resolved(this.server, this.host.env);
      const [{ Session }] = await Promise.all([import('./session.js'), this.#session?.close()]);
      this.#closed.signal.throwIfAborted();
      const session = new Session(settings, this.folder, this.host, (text) => scrub(text, this.#secrets));
      await session.open(START_MS, this.#closed.signal);
      this.#session = session;
      return session;
    } catch (error) {
      throw this.#unavailable(scrub(messageOf(error), this.#secrets));
    }
  }

  #unavailable(why: string): LonghaulError {
    return new LonghaulError('mcp_unavailable', `The MCP server ${this.name} is not available. ${why}`);
  }

  /** Redacts secrets from a server's answer, since the server may echo them and the answer is stored. */
  #redact<T>(value: T): T {
    const clean = (_: string, item: unknown) => (typeof item === 'string' ? scrub(item, this.#secrets) : item);
    return JSON.parse(JSON.stringify(value), clean) as T;
  }
}
