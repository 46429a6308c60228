// Runs an analysis's phases in order. Each does only what the record says is left, so resuming is just running again.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { plural } from '../../core/index.js';
import type { DataProfile } from '../data/index.js';
import { recordInputs } from '../provenance/index.js';
import { type Results, SYNTHESIS_FILE, type Synthesizer } from '../synthesis/index.js';
import { backgroundOf } from './briefing.js';
import { supersede } from './folder.js';
import type { Plan } from './plan.js';
import { adopt, makePlan, seekApproval, standingPlan } from './planning.js';
import { profileData } from './profiling.js';
import { digest } from './record.js';
import { type Halt, haltOf, type Session } from './session.js';
import { type Contracts, outputsOf, reconcile, runSteps } from './steps.js';

export interface Means {
  /** The plan that the user supplied, if any. */
  given: Plan | undefined;
  contracts: Contracts;
  synthesizer: Synthesizer;
  /** The names of all the runtime's tools, the user's included. */
  registered: readonly string[];
}

const isHalt = (value: object): value is Halt => 'outcome' in value;

async function resultsOf({ record, setting }: Session, plan: Plan, data: DataProfile): Promise<Results> {
  const results: Required<Pick<Results, 'steps' | 'unfinished'>> = { steps: [], unfinished: [] };
  for (const [index, { id, state, summary = '', error }] of record.steps.entries()) {
    const question = plan.steps[index]?.question ?? '';
    if (state === 'succeeded') results.steps.push({ id, question, summary, outputs: await outputsOf(setting.dir, id) });
    else results.unfinished.push({ id, question, reason: error?.message ?? state });
  }
  return { question: record.question, background: backgroundOf(plan, data), ...results };
}

async function synthesize(session: Session, results: Results, means: Means): Promise<Halt | undefined> {
  const { record, setting, team } = session;
  const basisIf = (offline: boolean) => digest(results.question, results.steps, results.unfinished, offline);
  // A synthesis that was written with look-ups is still valid for an offline run.
  const holds = [basisIf(false), basisIf(record.offline)].includes(record.done.synthesis ?? '');
  if (holds && existsSync(join(setting.dir, SYNTHESIS_FILE))) return undefined;
  await supersede(setting.dir, SYNTHESIS_FILE);
  if (results.steps.length === 0) return undefined;

  const ended = await means.synthesizer.run(team, { ...results, attempt: record.attempts }, means.registered);
  if (ended.outcome === 'submitted') {
    record.done.synthesis = basisIf(record.offline);
    return undefined;
  }
  if (ended.worker.resumable) return haltOf(ended.worker);
  record.attempts++;
  const error = { code: `synthesis_${ended.outcome}`, message: `There is no synthesis: ${ended.reason}` };
  return { outcome: ended.outcome, error };
}

function failureOfSteps({ record }: Session): Halt | undefined {
  const failed = record.steps.filter(({ state }) => state === 'failed').map(({ id }) => id);
  const message = `${plural(failed.length, 'step')} failed: ${failed.join(', ')}.`;
  return failed.length ? { outcome: 'failed', failedIn: 'work', error: { code: 'step_failed', message } } : undefined;
}

/** Returns why the analysis did not succeed, if it did not. */
export async function carryOut(session: Session, means: Means): Promise<Halt | undefined> {
  const { dir } = session.setting;
  const inputs = digest(await recordInputs(dir));

  // If a plan already exists, it is shown for approval before anything is spent.
  let plan = means.given ? await adopt(session, means.given) : await standingPlan(session);
  if (!plan) {
    const data = await profileData(session, inputs);
    const made = isHalt(data) ? data : await makePlan(session, data);
    if (isHalt(made)) return made;
    plan = made;
  }
  const refusal = await seekApproval(session, plan);
  if (refusal) return refusal;

  await reconcile(session, plan);
  // Conclusions must not outlive the results that they were drawn from.
  if (session.record.steps.some(({ state }) => state !== 'succeeded')) await supersede(dir, SYNTHESIS_FILE);
  const data = await profileData(session, inputs);
  if (isHalt(data)) return data;
  const stopped = await runSteps(session, { plan, data, inputs, contracts: means.contracts });
  if (stopped) return stopped;

  const unconcluded = await synthesize(session, await resultsOf(session, plan, data), means);
  return failureOfSteps(session) ?? unconcluded;
}
