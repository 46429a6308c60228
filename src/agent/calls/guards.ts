// The restrictions that apply to every call of a turn. They depend on what a tool declares, never on its name.
import { codeOf, LonghaulError } from '../../core/index.js';
import type { DeniedCall, JsonObject } from '../../journal/index.js';
import type { Tool, ToolReach } from '../../tools/index.js';
import { MEASUREMENT_REFUSAL, READ_ONLY_REFUSAL } from '../prompt/notices.prompt.js';
import type { Capabilities } from '../scope.js';

/** A tool that declares no reach is assumed to change the outside world, unless it only reads or directs workers. */
export const reachOf = ({ reach, effect, resumable }: Tool, input: JsonObject): ToolReach =>
  reach?.(input) ?? (effect === 'read' || resumable ? 'agent' : 'outside');

/** Throws if a read-only turn must not make the call. */
export function enforceReadOnly(limits: { readOnly: boolean }, tool: Tool, input: JsonObject): void {
  const reach = reachOf(tool, input);
  // A read-only turn's sandbox cannot write to the workspace, and its workers inherit the restriction.
  const isHarmless = tool.effect === 'read' || reach === 'agent' || reach === 'sandbox';
  if (limits.readOnly && !isHarmless) throw new LonghaulError('read_only', READ_ONLY_REFUSAL);
}

class MeasurementRefusal extends LonghaulError {}

/**
 * Throws if a turn that is only being measured must not make the call. This runs after the permissions and the hooks,
 * so that the measurement is not blamed for a call that production would also deny.
 */
export function enforceNoExternalEffects(
  { denyExternalEffects, workspace }: Capabilities,
  tool: Tool,
  input: JsonObject,
): void {
  if (!denyExternalEffects || reachOf(tool, input) !== 'outside') return;
  // Only Longhaul's own tools declare a reach. Those that read a page or ask for the network need only the network.
  const wantsNetwork = tool.reach !== undefined && (tool.effect === 'read' || input.needs === 'network');
  if (!(wantsNetwork && workspace?.allowNetwork)) throw new MeasurementRefusal('denied', MEASUREMENT_REFUSAL);
}

/** Returns who denied the call that threw this error, or undefined if the call failed for another reason. */
export function whoDenied(error: unknown): DeniedCall['by'] | undefined {
  if (error instanceof MeasurementRefusal) return 'measurement';
  if (codeOf(error) === 'needs_approval') return 'program';
  return codeOf(error) === 'denied' ? 'rules' : undefined;
}
