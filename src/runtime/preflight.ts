// What a program that runs many agents settles before the first of them starts.

import type { Approve } from '../agent/calls/approval.js';
import { defaultModelName } from '../model/index.js';
import type { RuntimeOptions } from './runtime.js';

/** The model that an agent gets if its profile names none. */
export function modelOf(named: string | undefined, { defaults, model, env = process.env }: RuntimeOptions): string {
  const own = typeof model === 'object' ? `${model.provider}/${model.modelId}` : model;
  return named ?? defaults?.model?.default ?? own ?? (env.LONGHAUL_MODEL || defaultModelName(env));
}

/** Whatever the user would answer, an agent's commands reach no further than they did at the start. */
export const neverWidening =
  (approve: Approve | undefined): Approve =>
  (request, options) => {
    if (request.kind === 'tool' || request.kind === 'question') return approve?.(request, options) ?? false;
    return { approved: false, reason: 'Commands stay in the sandbox here, with no network. Do without.' };
  };
