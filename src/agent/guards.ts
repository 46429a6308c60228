// The limits that a whole turn puts on its calls. They go by what a tool declares, never by its name.
import { LonghaulError } from '../core/index.js';
import type { JsonObject } from '../journal/index.js';
import type { Tool, ToolReach } from '../tools/index.js';
import { PROOF_REFUSAL, READ_ONLY_REFUSAL } from './notices.prompt.js';

/** A tool that does not say otherwise is taken to change the outside world, unless it only reads or directs workers. */
export const reachOf = ({ reach, effect, resumable }: Tool, input: JsonObject): ToolReach =>
  reach?.(input) ?? (effect === 'read' || resumable ? 'agent' : 'outside');

/** Throws if a read-only turn, or one that is only being measured, must not make the call. */
export function requireWithinLimits(
  limits: { readOnly: boolean; proof?: boolean },
  tool: Tool,
  input: JsonObject,
): void {
  const reach = reachOf(tool, input);
  // A read-only turn's sandbox cannot write to the workspace, and its workers inherit the restriction.
  const isHarmless = tool.effect === 'read' || reach === 'agent' || reach === 'sandbox';
  if (limits.readOnly && !isHarmless) throw new LonghaulError('read_only', READ_ONLY_REFUSAL);
  if (limits.proof && reach === 'outside') throw new LonghaulError('denied', PROOF_REFUSAL);
}
