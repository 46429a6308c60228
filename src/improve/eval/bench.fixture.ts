import { join } from 'node:path';
import { OPUS, world } from '../../../test/harness.js';
import { evaluate } from './index.js';

/** A world in which `run` evaluates a suite, and `one` a single case, unconfined unless told otherwise. */
export async function bench(script, worldOptions = {}) {
  const place = await world({ script, ...worldOptions });
  const runtime = { model: OPUS, env: place.env, clock: worldOptions.clock, journal: join(place.base, 'journal.db') };
  const workspaces = join(place.home, 'workspaces');
  const run = (suite, options = {}) =>
    evaluate(
      { name: 'suite', variants: [{ name: 'default', profile: {} }], ...suite },
      { sandbox: false, workspaces, ...options, runtime: { ...runtime, ...options.runtime } },
    );
  const one = async (fields, options = {}, suite = {}) =>
    (await run({ cases: [{ id: 'only', task: 'Do the job.', ...fields }], ...suite }, options)).attempts[0];
  return { ...place, workspaces, run, one, journal: runtime.journal };
}

export const cases = (count) =>
  Array.from({ length: count }, (_, at) => ({ id: `c${at}`, task: `Question ${at}`, graders: [{ equals: 'yes' }] }));

/** A fault of the service that is not retried. */
export const REFUSED = { fail: { status: 401 } };
