// Decides which steps may start, and which are blocked by a failed step. No I/O.
import type { Step } from './plan.js';
import type { StepRecord } from './record.js';

export type States = ReadonlyMap<string, StepRecord['state']>;

/** Returns the pending steps whose dependencies have all succeeded, as many as `limit` leaves room for. */
export function startable(steps: readonly Step[], states: States, limit: number): Step[] {
  const running = steps.filter(({ id }) => states.get(id) === 'running').length;
  return steps
    .filter(({ id, depends_on = [] }) => {
      return states.get(id) === 'pending' && depends_on.every((need) => states.get(need) === 'succeeded');
    })
    .slice(0, Math.max(0, limit - running));
}

/** Returns the ids of all steps that depend on any of `ids`, directly or not. */
export function descendantsOf(steps: readonly Step[], ids: readonly string[]): Set<string> {
  const [reached, below] = [new Set(ids), new Set<string>()];
  for (const id of reached)
    for (const step of steps.filter(({ depends_on }) => depends_on?.includes(id))) {
      reached.add(step.id);
      below.add(step.id);
    }
  return below;
}
