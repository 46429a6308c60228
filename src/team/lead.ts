// The two ways to lead workers: by a model, or by code.

import type { RunRequest, RunResult } from '../agent/index.js';
import { field, isFunction, LonghaulError } from '../core/index.js';
import type { RunOptions, Runtime } from '../runtime/index.js';
import type { Team, TeamRequest } from '../workers/index.js';

/** Runs an agent that may split its task among workers, all on the request's one budget. */
export function supervise<Output = unknown>(
  runtime: Runtime,
  request: RunRequest<Output>,
  options?: RunOptions,
): Promise<RunResult<Output>> {
  return runtime.run({ ...request, team: true }, options);
}

/**
 * Lets `lead` run workers on one budget, and resolves to what it returns. After a crash, call it again with the same key:
 * finished workers return their stored results. Workers that are still going when `lead` returns are cancelled.
 */
export async function withTeam<T>(
  runtime: Runtime,
  request: TeamRequest,
  lead: (team: Team) => T | Promise<T>,
  options: RunOptions = {},
): Promise<T> {
  if (!isFunction(field(runtime, 'lead')))
    throw new LonghaulError('invalid_request', 'withTeam needs a runtime that createRuntime returned.');
  return runtime.lead(request, lead, options);
}
