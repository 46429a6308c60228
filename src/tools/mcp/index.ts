import type { JsonObject } from '../../journal/index.js';
import type { Toolset } from '../tool.js';
import type { McpTurn, Pool } from './pool.js';
import type { McpHost } from './session.js';
import type { McpServer } from './settings.js';

export { isMcpToolName } from './names.js';
export { secretsOfServers } from './secrets.js';
export { type McpServer, mcpServersSchema, sharedServersSchema } from './settings.js';

/** Holds a runtime's MCP connections, which outlive its turns. Nothing is loaded until a profile names a server. */
export class McpServers {
  #pool: Promise<Pool> | undefined;

  constructor(private readonly host: McpHost) {}

  async loadTools(servers: Record<string, McpServer>, turn: McpTurn): Promise<Toolset & { memo?: JsonObject }> {
    const enabled = Object.entries(servers).filter(([, { disabled }]) => !disabled);
    if (enabled.length === 0) return { tools: [], sections: turn.memo && { MCP: '' } };
    this.#pool ??= import('./pool.js').then(({ Pool }) => new Pool(this.host));
    return (await this.#pool).loadTools(enabled, turn);
  }

  async close(): Promise<void> {
    await (await this.#pool)?.close();
  }
}
