// The limits that a whole turn puts on its calls. They go by what a tool declares, never by its name.
import { codeOf, LonghaulError } from '../../core/index.js';
import type { DeniedCall, JsonObject } from '../../journal/index.js';
import type { Tool, ToolReach } from '../../tools/index.js';
import { PROOF_REFUSAL, READ_ONLY_REFUSAL } from '../prompt/notices.prompt.js';
import type { Capabilities } from '../scope.js';

/** A tool that does not say otherwise is taken to change the outside world, unless it only reads or directs workers. */
export const reachOf = ({ reach, effect, resumable }: Tool, input: JsonObject): ToolReach =>
  reach?.(input) ?? (effect === 'read' || resumable ? 'agent' : 'outside');

/** Throws if a read-only turn must not make the call. */
export function requireWithinLimits(limits: { readOnly: boolean }, tool: Tool, input: JsonObject): void {
  const reach = reachOf(tool, input);
  // A read-only turn's sandbox cannot write to the workspace, and its workers inherit the restriction.
  const isHarmless = tool.effect === 'read' || reach === 'agent' || reach === 'sandbox';
  if (limits.readOnly && !isHarmless) throw new LonghaulError('read_only', READ_ONLY_REFUSAL);
}

class MeasurementRefusal extends LonghaulError {}

/**
 * Throws if a turn that is only being measured must not make the call. It comes after the permissions and the hooks, so
 * that a call which production would deny too is not put down to the measurement.
 */
export function requireWithinAttempt(
  { denyExternalEffects, workspace }: Capabilities,
  tool: Tool,
  input: JsonObject,
): void {
  if (!denyExternalEffects || reachOf(tool, input) !== 'outside') return;
  // Only Longhaul's own tools declare a reach. Those that read a page or ask for the network want no more than that.
  const wantsNetwork = tool.reach !== undefined && (tool.effect === 'read' || input.needs === 'network');
  if (!(wantsNetwork && workspace?.allowNetwork)) throw new MeasurementRefusal('denied', PROOF_REFUSAL);
}

/** Who denied the call that threw this error. Undefined if it failed for another reason. */
export function denierOf(error: unknown): DeniedCall['by'] | undefined {
  if (error instanceof MeasurementRefusal) return 'measurement';
  if (codeOf(error) === 'needs_approval') return 'program';
  return codeOf(error) === 'denied' ? 'rules' : undefined;
}
