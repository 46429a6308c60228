// `longhaul/team`. Whatever is exported here is kept for ever.

export type { WorkspaceMode } from '../agent/index.js';
export type { Assignment, Balance, Team, TeamRequest, WorkerResult } from '../workers/index.js';
export type { Merge } from '../workspace/index.js';
export * from './compositions/index.js';
export { supervise, withTeam } from './lead.js';
