// A graded environment's life: open, tools, score, close.
import { createRuntime, type Runtime, type RuntimeOptions } from '../../agent/index.js';
import { keysIn, LonghaulError, messageOf, scrub } from '../../core/index.js';
import type { Environment, Grader, Work } from './types.js';

/** Its tools belong to one attempt, and so does the runtime that holds them. Its own faults are `environment_crashed`. */
export async function inEnvironment<T>(
  environment: Environment,
  place: Omit<Work, 'text'>,
  options: RuntimeOptions,
  work: (runtime: Runtime, score: Grader) => Promise<T>,
): Promise<T> {
  async function guarded<Value>(step: () => Value | Promise<Value>): Promise<Value> {
    try {
      return await step();
    } catch (error) {
      place.signal.throwIfAborted();
      const cause = scrub(messageOf(error), keysIn(options.env ?? process.env));
      throw new LonghaulError('environment_crashed', `The environment crashed: ${cause}`);
    }
  }

  const state = await guarded(() => environment.open(place));
  try {
    const runtime = await guarded(() =>
      createRuntime({ ...options, tools: [...(options.tools ?? []), ...environment.tools(state)] }),
    );
    return await work(runtime, (left) => environment.score(state, left)).finally(() => runtime.close());
  } finally {
    await guarded(() => environment.close?.(state));
  }
}
