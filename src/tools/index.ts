import { CODE_TOOLS } from './code/index.js';
import { COMMAND_TOOLS } from './commands.js';
import { note } from './note.js';
import { READING_TOOLS } from './reading.js';
import { recall } from './recall.js';
import type { Tool } from './tool.js';
import { webFetch } from './web-fetch.js';
import { WRITING_TOOLS } from './writing.js';

export { jsonSchemaOf } from './arguments.js';
export { reportOn } from './commands.js';
export { type Ask, Confiner } from './confiner.js';
export {
  isMcpToolName,
  type McpServer,
  McpServers,
  mcpServersSchema,
  secretsOfServers,
  sharedServersSchema,
} from './mcp/index.js';
export { DECISION } from './note.js';
export { readSkill, SKILL_TOOL_NAMES, type Skill, skillTools } from './skills/index.js';
export {
  builtIn,
  type CallContext,
  defineTool,
  describeCall,
  type ProgramApi,
  type Tool,
  type ToolContext,
  type ToolDefinition,
  type ToolOutput,
  type ToolReach,
  type Toolset,
} from './tool.js';
export { DEFAULT_PATIENCE_SECS } from './waiting.js';

export const WORKSPACE_TOOLS: readonly Tool[] = [...READING_TOOLS, ...WRITING_TOOLS, ...COMMAND_TOOLS];
export const CONTEXT_TOOLS: readonly Tool[] = [recall, note];
/** Held only where a profile grants them. */
export const OPTIONAL_TOOLS: readonly Tool[] = [...CODE_TOOLS, webFetch];
export type { CodeRunner, Program } from './code/runner.js';
export { frontMatterOf, lineAt, quoteBareValues } from './front-matter.js';
export { Ends, runOnHost } from './host-process.js';
export { resolved as resolvedServer } from './mcp/settings.js';
export { gatherSkills } from './skills/library.js';
export { requireSandbox, runCheck } from './without-agent.js';
