// One attempt: a fresh workspace, the same call as in production, and then the graders.

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { neverWidening, RAISE_THE_LIMIT, type RunResult } from '../../agent/index.js';
import { emptyBill } from '../../conversation/index.js';
import { type Clock, codeOf, type Env, messageOf } from '../../core/index.js';
import type { Budget, Entry, Journal, Limits } from '../../journal/index.js';
import type { Runtime, RuntimeOptions, Scope } from '../../runtime/index.js';
import { removeFolder, removeTempFolder } from '../../workspace/index.js';
import { isServiceFault, tailOf } from './blame.js';
import { callsIn } from './calls.js';
import { inEnvironment } from './environment.js';
import { type Grade, type GradeOptions, grade, throwAtSharedCap } from './grade.js';
import { isUnrepeatable } from './producers.js';
import { AttemptRecord, type Measured, type Progress } from './record.js';
import type { Case, Environment, EvalOptions, Subject, Work } from './types.js';
import { dependenciesOf, layWorkspace, readOnlyOf } from './workspace.js';

/** What all the attempts of an evaluation have in common. */
export interface Bench
  extends Pick<EvalOptions, 'sandbox' | 'allowNetwork' | 'allowEffects' | 'passEnv' | 'approve' | 'keep'> {
  options: RuntimeOptions & { journal: Journal; env: Env; clock: Clock };
  runtime: Runtime;
  workspaces: string;
  hidden: string[];
  judgeModel: string;
  budget: Limits;
  budgetName: string;
  /** Names this measurement of the evaluation, across any stops. */
  measurement: string;
  maxCostUsd: number | undefined;
  signal: AbortSignal;
}

const UNUSED = { conversation: '', text: '', costUsd: 0, gradingUsd: 0, rounds: 0, seconds: 0 };

class Attempt {
  constructor(
    private readonly bench: Bench,
    private readonly record: AttemptRecord,
    private readonly subject: Subject,
    private readonly one: Case,
    private readonly progress: Progress,
  ) {}

  async measure(): Promise<Measured> {
    const { bench, one, progress } = this;
    if (!progress.laid) {
      await layWorkspace(progress.root, this.subject, one, { hidden: bench.hidden, env: bench.options.env });
      progress.laidAt = this.subject.code ? Date.now() : undefined;
      progress.laid = true;
      await this.record.write({ progress });
    }
    return one.environment
      ? this.#inEnvironment(one.environment)
      : this.#graded(await this.#run(bench.runtime.scope()), one);
  }

  /** A turn keeps a cap that it once had unless it is given another. */
  get #shared(): Budget['shared'] {
    const { budgetName: name, maxCostUsd = Number.MAX_SAFE_INTEGER } = this.bench;
    return this.progress.capped ? { name, maxCostUsd } : undefined;
  }

  async #inEnvironment(environment: Environment): Promise<Measured> {
    const { bench, one, progress } = this;
    let measured: Measured | undefined;
    try {
      return await inEnvironment(
        environment,
        { root: progress.root, signal: bench.signal },
        bench,
        async (scope, score) => {
          measured = await this.#graded(await this.#run(scope), { ...one, graders: [score, ...(one.graders ?? [])] });
          return measured;
        },
      );
    } catch (thrown) {
      const error = { code: 'environment_crashed', message: messageOf(thrown) };
      if (codeOf(thrown) !== error.code) throw thrown;
      const spent = measured ?? { ...UNUSED, usage: emptyBill().usage };
      return { ...spent, status: 'grader_error', score: null, feedback: error.message, error };
    }
  }

  #workedMs(until: Entry | undefined): number {
    const { resumedAt, workedMs } = this.progress;
    return workedMs + Math.max(0, (until?.at ?? 0) - resumedAt);
  }

  async #run(scope: Scope): Promise<RunResult> {
    const { bench, subject, one, progress } = this;
    const { sandbox, allowNetwork, allowEffects, passEnv, hidden, budget, signal } = bench;
    const [fruitful] = await tailOf(bench.options.journal, progress.conversation);
    progress.workedMs = this.#workedMs(fruitful);
    progress.resumedAt = bench.options.clock.now();
    progress.capped ||= bench.maxCostUsd !== undefined;
    if (!progress.conversation) progress.startedAt = progress.resumedAt;
    // A turn's time runs from its first start, but the time lost to a stop or an outage is not the agent's.
    const idleSeconds = Math.max(0, progress.resumedAt - progress.startedAt - progress.workedMs) / 1000;
    const run = await scope.start(
      {
        key: `attempt-${basename(progress.root)}`,
        task: one.task,
        profile: subject.profile,
        model: subject.model,
        workspace: {
          root: progress.root,
          readOnly: [...readOnlyOf(subject, one), ...dependenciesOf(subject)],
          sandbox,
          allowNetwork,
          passEnv,
          extensions: { hidden: [...hidden, dirname(progress.root)] },
        },
        budget: { ...budget, maxSeconds: budget.maxSeconds && budget.maxSeconds + idleSeconds, shared: this.#shared },
        denyExternalEffects: !allowEffects,
        local: one.environment ? true : undefined,
      },
      { signal, approve: neverWidening(bench.approve) },
    );
    progress.conversation = run.conversation;
    await this.record.write({ progress });
    const result = await run.result;
    signal.throwIfAborted();
    throwAtSharedCap(result);
    return result;
  }

  async #graded(result: RunResult, one: Case): Promise<Measured> {
    const { bench, subject } = this;
    const { conversation, text, costUsd, rounds, usage, error, outcome } = result;
    const tail = await tailOf(bench.options.journal, conversation);
    const seconds = this.#workedMs(tail.at(-1)) / 1000;
    const { denied, used } = await callsIn(bench.options.journal, conversation);
    const unrepeatable = isUnrepeatable({ ...bench, runtime: bench.options }, { profile: subject.profile, one, used });
    const run = {
      conversation,
      text,
      costUsd,
      rounds,
      usage,
      error,
      seconds,
      ...(denied.length > 0 && { denied }),
      ...(unrepeatable && { unrepeatable }),
    };
    if (outcome === 'succeeded') return { ...run, ...(await this.#grade({ text, denied }, one)) };
    // The user needs to see a hook's objection, since the sandbox may be its cause.
    const objections = tail.flatMap(({ event }) =>
      event.type === 'checked' && event.subject === 'hook' && !event.passed ? event.text : [],
    );
    const ungraded = {
      ...run,
      feedback: [error?.message.replace(RAISE_THE_LIMIT, '') ?? outcome, ...objections].join('\n'),
      gradingUsd: 0,
    };
    return isServiceFault(result, tail)
      ? { ...ungraded, status: 'service_error', score: null }
      : { ...ungraded, status: 'failed', score: 0 };
  }

  async #grade(work: Pick<Work, 'text' | 'denied'>, one: Case): Promise<Grade> {
    const { bench, progress } = this;
    const { root, laidAt: since, misjudged = 0 } = progress;
    const key = `${basename(root)}-${misjudged}`;
    const gradeOptions: GradeOptions = {
      ...bench,
      env: bench.options.env,
      judge: { runtime: bench.runtime, model: bench.judgeModel, key, shared: this.#shared },
      since,
      layStart: (folder: string) =>
        layWorkspace(folder, this.subject, one, { hidden: bench.hidden, env: bench.options.env }),
      readOnly: dependenciesOf(this.subject),
    };
    const given = await grade(
      { ...one, files: { ...one.files, ...this.subject.files } },
      { ...work, root, signal: bench.signal },
      gradeOptions,
    );
    // Under the same key, a judge that has failed for good would only repeat itself.
    if (given.status === 'grader_error')
      await this.record.write({ progress: { ...progress, misjudged: misjudged + 1 } });
    return given;
  }
}

async function discard({ root, conversation }: Progress, env: Env): Promise<void> {
  await removeFolder(root);
  if (conversation) await removeTempFolder(conversation, env);
}

export const storedResult = async ({ options, measurement }: Bench, key: string): Promise<Measured | undefined> =>
  (await new AttemptRecord(options.journal, key).readFor(measurement)).result;

/** Throws if the evaluation is interrupted, reaches its cap, or is configured so that no agent can start. */
export function measure(bench: Bench, key: string, subject: Subject, one: Case): Promise<Measured> {
  const { journal, env } = bench.options;
  const record = new AttemptRecord(journal, key);
  return record.holding(bench.signal, async () => {
    let { progress, result } = await record.readFor(bench.measurement);
    if (result) return result;
    // An environment's state died with the process that held it.
    if (!progress?.laid || one.environment || !existsSync(progress.root)) {
      if (progress) await discard(progress, env);
      const root = join(bench.workspaces, randomBytes(8).toString('hex'));
      progress = { root, startedAt: 0, resumedAt: 0, workedMs: 0 };
      await record.write({ progress });
    }
    try {
      result = await new Attempt(bench, record, subject, one, progress).measure();
    } catch (error) {
      if (!progress.conversation) await discard(progress, env);
      throw error;
    }
    if (result.score === null) return result;
    if (bench.keep) result.workspace = progress.root;
    await record.write({ result, measurement: bench.measurement });
    if (!bench.keep) await discard(progress, env);
    return result;
  });
}
