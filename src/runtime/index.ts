export { type Approval, type Approve, grantsOf, type PendingApproval } from '../agent/calls/approval.js';
export { scriptsNamedIn } from '../agent/calls/confined-hook.js';
export type { RunRequest } from '../agent/run-request.js';
export { DEFAULT_NAMESPACE, internal, isInternal, limitsSchema } from '../agent/run-request.js';
export type { RunResult } from '../agent/run-result.js';
export type { CheckFunction, Verdict } from '../agent/turn.js';
export { isAtWork } from '../cluster/job-stream.js';
export { addBill, addCharge, type Bill, costUsdOf, emptyBill } from '../conversation/bill.js';
export type { RunEvent } from '../conversation/events.js';
export { post } from '../conversation/inbox.js';
export { flushTelemetry } from '../conversation/telemetry/index.js';
export { crashPoints } from '../core/crash-points.js';
export { whenFree } from '../journal/lock.js';
export * from '../profile/index.js';
export { snapshot } from '../profile/resources.js';
export type { TeamRequest } from '../workers/code-lead.js';
export { TreeReader, type WorkerNode } from '../workers/status.js';
export type * from '../workers/team.js';
export { spendOf } from '../workers/updates.js';
export type { Overview } from './overview.js';
export { modelOf, neverWidening } from './preflight.js';
export type { Kit } from './prepare-turn.js';
export type { Run } from './run.js';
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

/** Loaded on demand, because every `longhaul run` loads this index. */
export const loadRemote = () => import('../cluster/remote.js');
export const loadOriginalTests = () => import('../agent/checks/grading.js');
