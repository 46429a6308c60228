// The public entry point. Whatever is exported here is kept for ever.

export { type Clock, LonghaulError } from './core/index.js';
export type { Budget, Json, Limits, Outcome, PrefixBreak, Usage } from './journal/index.js';
export type { Price } from './model/index.js';
export type {
  Approval,
  Approve,
  CheckFunction,
  Overview,
  PendingApproval,
  Profile,
  Run,
  RunEvent,
  RunOptions,
  RunRequest,
  RunResult,
  Runtime,
  RuntimeOptions,
  Verdict,
} from './runtime/index.js';
export { createRuntime, hashOfProfile, loadProfile } from './runtime/index.js';
export {
  type CodeRunner,
  defineTool,
  type Program,
  type Tool,
  type ToolContext,
  type ToolDefinition,
} from './tools/index.js';
export type { WorkspaceOptions } from './workspace/index.js';
