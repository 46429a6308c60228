// `longhaul/team`. Whatever is exported here is kept for ever.
export type { Assignment, Balance, Team, TeamRequest, WorkerResult, WorkspaceMode } from '../runtime/index.js';
export type { Merge } from '../workspace/index.js';
export * from './compositions/index.js';
export { supervise, withTeam } from './lead.js';
