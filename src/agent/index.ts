export { type Approval, type Approve, grantsOf, type PendingApproval } from './approval.js';
export type { Kit } from './assemble.js';
export { addBill, addCharge, type Bill, costUsdOf, emptyBill } from './bill.js';
export { scriptsNamedIn } from './confined-hook.js';
export { crashPoints } from './crash-points.js';
export { post } from './inbox.js';
export { whenFree } from './leases.js';
export type { Overview } from './overview.js';
export { modelOf, neverWidening } from './preflight.js';
export { snapshot } from './profile-resources.js';
export * from './profiles.js';
export { isAtWork } from './remote/ticket.js';
export type { Run } from './run.js';
export type { RunEvent } from './run-events.js';
export type { RunRequest } from './run-request.js';
export { DEFAULT_NAMESPACE, internal, isInternal, limitsSchema } from './run-request.js';
export type { RunResult } from './run-result.js';
export {
  closeHost,
  createRuntime,
  hostOf,
  optionsSchema,
  type RunOptions,
  type Runtime,
  type RuntimeOptions,
  teamsOf,
} from './runtime.js';
export { flushTelemetry } from './telemetry.js';
export type { CheckFunction, Verdict } from './turn.js';
export type { TeamRequest } from './workers/code-lead.js';
export { spendOf } from './workers/news.js';
export type * from './workers/team.js';
export { TreeReader, type WorkerNode } from './workers/tree.js';

/** Loaded on demand, because every `longhaul run` loads this index. */
export const loadRemote = () => import('./remote/index.js');
export const loadOriginalTests = () => import('./checks/grading.js');
