// Runs every variant on every case, and pays only for what the journal lacks.
import { setMaxListeners } from 'node:events';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { codeOf, digestOf, type Env, LonghaulError, parseOrThrow, stateFolder, systemClock } from '../../core/index.js';
import { snapshot } from '../../profile/index.js';
import { createRuntime, modelOf, optionsSchema, type RuntimeOptions } from '../../runtime/index.js';
import { requireSandbox } from '../../tools/index.js';
import { passEnvSchema, realPathOf } from '../../workspace/index.js';
import { type Bench, measure, storedResult } from './attempt.js';
import { digestOfCase, digestOfSubject } from './digests.js';
import { isJudge } from './judge.js';
import { digestOfGraders, digestOfScripts, digestOfSetting, hookFilesFor } from './producers.js';
import { type Measured, Measurements } from './record.js';
import { suiteSchema } from './schema.js';
import type { AttemptResult, Case, EvalOptions, Evaluation, Suite, Variant } from './types.js';
import { hiddenFor } from './workspace.js';

const DEFAULT_CONCURRENCY = 4;
const MAX_ATTEMPTS = 1_000_000;

const termsSchema = z.object({
  runtime: optionsSchema.optional(),
  key: z.string().optional(),
  concurrency: z.int().positive().optional(),
  maxCostUsd: z.number().nonnegative().optional(),
  workspaces: z.string().min(1).optional(),
  allowEffects: z.boolean().optional(),
  passEnv: passEnvSchema.optional(),
});

interface Planned {
  key: string;
  variant: Variant;
  one: Case;
  repetition: number;
  /** Its place among the evaluation's attempts. */
  index: number;
}

/**
 * In the order of running. A case's variants are neighbours, so a stop leaves pairs and each one's cache stays warm.
 * They take turns at going first, since the first pays to cache whatever the case's requests have in common.
 */
function planOf(suite: Suite, conditions: string, judgeModel: string, env: Env): Planned[] {
  const { cases, variants, repetitions = 1 } = suite;
  const subjects = variants.map((variant) => [digestOfSubject(variant), digestOfScripts([variant.profile], env)]);
  const graderCodeOf = digestOfGraders(suite, env);
  const digests = cases.map((one) => [
    one.id,
    digestOfCase(one),
    graderCodeOf(one),
    one.graders?.some(isJudge) ? judgeModel : '',
  ]);
  return Array.from({ length: repetitions }).flatMap((_, r) =>
    cases.flatMap((one, c) => {
      const all = variants.map((variant, v) => ({
        key: digestOf([conditions, subjects[v], digests[c], r]),
        variant,
        one,
        repetition: r + 1,
        index: (v * cases.length + c) * repetitions + r,
      }));
      return [...all.splice((c + r) % all.length), ...all];
    }),
  );
}

/** Stops taking work at the first throw, and gives that back once all that was going has ended. */
async function inParallel<T>(items: T[], width: number, work: (item: T) => Promise<void>): Promise<unknown[]> {
  const waiting = items.values();
  const thrown: unknown[] = [];
  const lane = async () => {
    for (const item of waiting) {
      if (thrown.length) return;
      await work(item).catch((error: unknown) => thrown.push(error));
    }
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, lane));
  return thrown;
}

/** Every file that the profiles name is read, and every model named, so that a digest covers all that can differ. */
async function settled(suite: Suite, given: RuntimeOptions): Promise<{ suite: Suite; runtime: RuntimeOptions }> {
  const { cases } = parseOrThrow(suiteSchema, suite, 'invalid_suite', 'The suite');
  if (cases.length * suite.variants.length * (suite.repetitions ?? 1) > MAX_ATTEMPTS)
    throw new LonghaulError('invalid_suite', `An evaluation may have ${MAX_ATTEMPTS} attempts. Split the suite.`);
  const runtime = { ...given, defaults: (await snapshot(given.defaults ?? {}, '.')).profile, memory: undefined };
  const variants: Variant[] = [];
  for (const variant of suite.variants) {
    const { profile } = await snapshot(variant.profile, '.');
    variants.push({ ...variant, profile, model: modelOf(variant.model ?? profile.model?.default, runtime) });
  }
  const hookFiles = await hookFilesFor([runtime.defaults, ...variants.map(({ profile }) => profile)]);
  const withHooks = cases.map((one) => ({ ...one, files: { ...hookFiles, ...one.files } }));
  return { suite: { ...suite, cases: withHooks, variants }, runtime };
}

/**
 * Measures each variant on each case. Run again on the same journal, it goes on where it stopped. Once it has finished,
 * another run makes again every attempt that rests on the user's own code or on the outside world.
 */
export async function evaluate(given: Suite, options: EvalOptions = {}): Promise<Evaluation> {
  parseOrThrow(termsSchema, options, 'invalid_options', "The evaluation's configuration");
  const { suite, runtime } = await settled(given, options.runtime ?? {});
  const { cases, variants, repetitions = 1, budget = {}, evaluationId } = suite;
  const { env = process.env, clock = systemClock } = runtime;
  const { key = '', sandbox = true, proof = false, concurrency = DEFAULT_CONCURRENCY, maxCostUsd } = options;
  const allowNetwork = !proof && options.allowNetwork === true;
  const allowEffects = !proof && options.allowEffects === true;
  if (sandbox) await requireSandbox(env);

  const fallback = runtime.model || env.LONGHAUL_MODEL ? undefined : variants[0]?.model;
  const judgeModel = modelOf(options.judgeModel ?? fallback, runtime);
  const setting = await digestOfSetting({ ...options, runtime, allowNetwork, allowEffects });
  const plan = planOf(suite, digestOf({ key, evaluationId, budget, sandbox, setting }), judgeModel, env);
  const workspaces = realPathOf(resolve(options.workspaces ?? join(stateFolder(env), 'eval')));

  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, signal);
  const opened = createRuntime(runtime);
  const { journal } = opened;
  const attempts: AttemptResult[] = [];
  let done = 0;
  const report = ({ variant, one, repetition, index }: Planned, measured: Measured, stored = false) => {
    const attempt = { variant: variant.name, case: one.id, repetition, ...measured };
    attempts[index] = attempt;
    options.onAttempt?.(attempt, { done: ++done, total: plan.length, stored });
  };

  try {
    const name = `eval-${digestOf(plan.map((planned) => planned.key)).slice(0, 16)}`;
    const measurements = new Measurements(journal, name);
    const earlier = await measurements.finished();
    const measurement = options.isStep ? key : `${name}-${earlier}`;
    const hidden = [...hiddenFor(suite.sources), ...journal.files, workspaces];
    const context: Bench = {
      ...options,
      sandbox,
      allowNetwork,
      allowEffects,
      passEnv: allowEffects ? options.passEnv : undefined,
      measurement,
      workspaces,
      hidden,
      judgeModel,
      budget,
      budgetName: options.budgetName ?? measurement,
      maxCostUsd,
      signal,
      options: { ...runtime, env, clock, journal },
      runtime: opened,
    };
    const missing: Planned[] = [];
    for (const planned of plan) {
      const stored = await storedResult(context, planned.key);
      if (stored) report(planned, stored, true);
      else missing.push(planned);
    }
    const stops = await inParallel(missing, concurrency, async (planned) => {
      try {
        report(planned, await measure(context, planned.key, planned.variant, planned.one));
      } catch (error) {
        // At the cap, the attempts that are going may yet finish on what is left.
        if (codeOf(error) !== 'max_cost' && !signal.aborted) failed.abort(error);
        throw error;
      }
    });
    failed.signal.throwIfAborted();
    const isFinished = stops.length === 0 && attempts.every(({ score }) => score !== null);
    if (isFinished && !options.isStep && attempts.some(({ unrepeatable }) => unrepeatable))
      await measurements.finish(earlier);
    return {
      format: 1,
      suite: suite.name,
      variants: variants.map((variant, index) => ({
        name: variant.name,
        model: variant.model ?? '',
        digest: digestOfSubject(given.variants[index] ?? variant),
      })),
      cases: cases.map(({ id }) => id),
      repetitions,
      attempts: attempts.filter(Boolean),
      outcome: stops.length === 0 ? 'succeeded' : signal.aborted ? 'interrupted' : 'exhausted',
    };
  } finally {
    await opened.close();
  }
}
