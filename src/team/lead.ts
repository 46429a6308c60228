// The two ways to lead workers: by a model, or by code.

import { field, LonghaulError } from '../core/index.js';
import {
  isInternal,
  type RunOptions,
  type RunRequest,
  type RunResult,
  type Runtime,
  type Team,
  type TeamRequest,
  teamsOf,
} from '../runtime/index.js';

/** Runs an agent that may split its task among workers, all on the request's one budget. */
export function supervise<Output = unknown>(
  runtime: Runtime,
  request: RunRequest<Output>,
  options?: RunOptions,
): Promise<RunResult<Output>> {
  return runtime.run({ ...request, team: true }, options);
}

/** For the fields that only Longhaul's own teams may have. */
const unknown = (name: string) => new LonghaulError('invalid_request', `${name}: Unknown field. Leave it out.`);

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
  const start = teamsOf.get(runtime);
  if (!start) throw new LonghaulError('invalid_request', 'withTeam needs the very object that createRuntime returned.');
  if (isInternal(request)) return start(request, lead, options);
  for (const name of ['local', 'proof']) if (field(request, name) !== undefined) throw unknown(name);
  if (field(request, 'workspace', 'fittings') !== undefined) throw unknown('workspace.fittings');
  // It hands on the team's own promise, whose rejection is no fault if the code has left that worker behind.
  const guarded = (team: Team): Team => ({
    ...team,
    run: (assignment) =>
      field(assignment, 'fittings') === undefined ? team.run(assignment) : Promise.reject(unknown('fittings')),
  });
  return start(request, (team) => lead(guarded(team)), options);
}
