// A graded environment's life: open, tools, score, close.

import { keysIn, LonghaulError, messageOf, scrub } from '../../core/index.js';
import type { Runtime, RuntimeOptions, Scope } from '../../runtime/index.js';
import type { Tool } from '../../tools/index.js';
import type { Environment, Grader, Work } from './types.js';

/** They change only the environment's state, whatever effect they declare, and replace tools of the same names. */
function withToolsOf(own: readonly Tool[], { tools = [] }: RuntimeOptions): Tool[] {
  const others = tools.filter(({ name }) => !own.some((tool) => tool.name === name));
  return [
    ...others,
    ...own.map((tool): Tool => ({ ...tool, reach: tool.effect === 'read' ? undefined : () => 'workspace' })),
  ];
}

/** Its tools belong to one attempt, so they get a scope of their own. Its own faults are `environment_crashed`. */
export async function inEnvironment<T>(
  environment: Environment,
  place: Pick<Work, 'root' | 'signal'>,
  { runtime, options }: { runtime: Runtime; options: RuntimeOptions },
  work: (scope: Scope, score: Grader) => Promise<T>,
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
    const scope = await guarded(() => runtime.scope({ tools: withToolsOf(environment.tools(state), options) }));
    return await work(scope, (left) => environment.score(state, left));
  } finally {
    await guarded(() => environment.close?.(state));
  }
}
