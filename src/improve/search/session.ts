// What a method works through. It is built without the final cases, so there is no way from it to them.

import { neverWidening, type RunResult } from '../../agent/index.js';
import { codeOf, hashOf, LonghaulError, messageOf } from '../../core/index.js';
import type { Runtime, RuntimeOptions, Scope } from '../../runtime/index.js';
import type { Tool } from '../../tools/index.js';
import type { Team } from '../../workers/index.js';
import {
  type AttemptResult,
  type Case,
  deniedCounts,
  describeDenied,
  discountDenials,
  evaluate,
  isServiceFailure,
  type Suite,
} from '../eval/index.js';
import { totalOf } from '../eval/scores.js';
import { refusal } from './live-file.js';
import type { Host, Method, OpenSurface, Realized, Search, SearchOptions, SearchResult, Trial } from './types.js';
import type { Standing } from './winner.js';

interface Terms {
  runtime: Runtime;
  host: Host;
  surface: OpenSurface;
  /** What holds for every attempt. */
  suite: Omit<Suite, 'cases' | 'variants'>;
  train: Case[];
  selection: Case[];
  method: Method;
  goal: SearchResult['goal'];
  searchModel: string;
  judgeModel: string;
  options: SearchOptions & { runtime: RuntimeOptions; signal: AbortSignal };
}

type Finalist = Standing & Realized & { text: string; attempts: AttemptResult[] };

/** Only a run finds these. In what a model wrote they end the candidate, and in what the user gave, the search. */
const UNRUNNABLE = /^(invalid_(candidate|profile|skill)|unknown_(tool|model))$/;

const meanScore = (all: { score: number | null }[]) =>
  all.reduce((total, { score }) => total + (score ?? 0), 0) / all.length;

function standingOf(attempts: AttemptResult[]): Standing {
  const total = totalOf(attempts.map(({ costUsd }) => costUsd));
  return { score: meanScore(attempts), costUsd: total && total / attempts.length };
}

function stoppage(outcome: string, error: RunResult['error']): LonghaulError {
  if (outcome === 'interrupted')
    return new LonghaulError('interrupted', 'The search was interrupted. Run it again to go on.');
  if (outcome === 'exhausted')
    return new LonghaulError('max_cost', 'The search has reached its cap. Run it again with a higher one to go on.');
  return new LonghaulError('search_stopped', `The search cannot go on: ${error?.message ?? outcome}`);
}

export class Session {
  /** By their numbers, the baseline first. */
  readonly candidates: string[];
  readonly failures = new Map<string, SearchResult['failures'][number]>();
  /** Whether any of its scores rests on something that no digest covers. */
  unrepeatable = false;
  /** By conversation, since a keyed run may be asked for many times and is paid for once. */
  readonly #costs = new Map<string, number | null>();
  readonly #asked = new Map<string, number>();
  readonly #realized = new Map<string, Promise<Realized>>();
  /** By candidate: its attempts at training cases on which a call was denied. */
  readonly #deniedInTraining = new Map<string, AttemptResult[]>();
  #queue: Promise<unknown> = Promise.resolve();
  #stopped: { error: unknown } | undefined;

  constructor(private readonly terms: Terms) {
    this.candidates = [terms.surface.current];
    this.#realized.set(terms.surface.current, Promise.resolve({ subject: terms.surface.baseline, changes: [] }));
  }

  get costUsd(): number | null {
    return totalOf([...this.#costs.values()]);
  }

  get #search(): Search {
    const { host, surface, train, selection, options } = this.terms;
    return {
      host,
      surface: surface.name,
      current: surface.current,
      train: train.map(({ id, task }) => ({ id, task })),
      selection: selection.map(({ id }) => id),
      signal: options.signal,
      measure: (candidate, ids) => this.#guarded(() => this.#trials(candidate, ids)),
      ask: (prompt, system) => this.#guarded(() => this.#ask(prompt, system)),
      withTeam: (team, lead) => this.#guarded(() => this.#withTeam(team, lead)),
    };
  }

  /** Lets the method search, and gives the standing of the baseline and of each finalist that is not refused. */
  async run(): Promise<{ before: Finalist; finalists: Finalist[] }> {
    const { surface, method, goal, options } = this.terms;
    // A slip in what the user gave is found before anything is paid for.
    for (const [index, text] of (method.given ?? []).entries())
      await this.#realize(text).catch((error: unknown) => {
        throw codeOf(error) === 'invalid_candidate' ? refusal(`Candidate ${index + 1}: ${messageOf(error)}`) : error;
      });
    const before = (await this.#standingOf(surface.current)) as Finalist;
    if (goal === 'cost' && before.costUsd === null)
      throw new LonghaulError(
        'unpriced_model',
        "Nothing can be found cheaper, since the baseline's cost is unknown. Give its model a price in the settings.",
      );
    const texts = new Set(await this.#guarded(() => method.search(this.#search)));
    // A method that swallows a stop must not get to a result, which would be kept for ever.
    if (this.#stopped) throw this.#stopped.error;
    texts.delete(surface.current);
    const finalists: Finalist[] = [];
    for (const text of texts) {
      const finalist = await this.#standingOf(text);
      if (typeof finalist === 'string') continue;
      const { attempts, cases } = discountDenials(before.attempts, finalist.attempts);
      const newlyDenied = await this.#guarded(() => this.#newlyDenied(before, finalist));
      const candidate = this.candidates.indexOf(text);
      if (newlyDenied.length) {
        const reason = `It was denied ${newlyDenied.join(', ')}, and the baseline was not.`;
        options.onEvent?.({ type: 'refused', candidate, reason });
        continue;
      }
      if (cases.length) options.onEvent?.({ type: 'discounted', candidate, cases: cases.length });
      finalists.push({ ...finalist, ...standingOf(attempts) });
    }
    return { before, finalists };
  }

  /** The tools that a finalist was denied, on any case that it was measured on, and that the baseline was not. */
  async #newlyDenied(before: Finalist, finalist: Finalist): Promise<string[]> {
    const trained = this.#deniedInTraining.get(finalist.text) ?? [];
    const cases = this.terms.train.filter(({ id }) => trained.some((attempt) => attempt.case === id));
    const measured = cases.length ? await this.#measure(before.text, cases) : '';
    const baseline = [...before.attempts, ...(typeof measured === 'string' ? [] : measured.attempts)];
    return discountDenials(baseline, [...finalist.attempts, ...trained]).newlyDenied;
  }

  /** On the selection cases. For a candidate that is refused, the reason. */
  #standingOf(text: string): Promise<Finalist | string> {
    return this.#guarded(async () => {
      const measured = await this.#measure(text, this.terms.selection);
      if (typeof measured === 'string') return measured;
      return { ...measured, text, ...standingOf(measured.attempts) };
    });
  }

  async #guarded<T>(work: () => Promise<T>): Promise<T> {
    if (this.#stopped) throw this.#stopped.error;
    return work().catch((error: unknown) => {
      this.#stopped ??= { error: this.terms.options.signal.aborted ? stoppage('interrupted', undefined) : error };
      throw this.#stopped.error;
    });
  }

  get #budget() {
    const { host, options } = this.terms;
    const { maxCostUsd } = options;
    return maxCostUsd === undefined ? {} : { shared: { name: `search ${host.id}`, maxCostUsd } };
  }

  async #trials(candidate: string, ids: readonly string[]): Promise<Trial[]> {
    const { train, selection } = this.terms;
    const cases = [...train, ...selection].filter(({ id }) => ids.includes(id));
    const unknown = ids.find((id) => !cases.some((each) => each.id === id));
    if (unknown !== undefined)
      throw new LonghaulError(
        'invalid_method',
        `The method asked for ${unknown}, which is no training or selection case.`,
      );
    const measured = ids.length ? await this.#measure(candidate, cases) : '';
    return ids.map((id) => {
      if (typeof measured === 'string') return { case: id, score: 0, answer: '', feedback: measured };
      const attempts = measured.attempts.filter((each) => each.case === id);
      const [worst] = attempts.toSorted((a, b) => (a.score ?? 0) - (b.score ?? 0));
      const denied = describeDenied(deniedCounts(attempts));
      const feedback = [worst?.feedback, denied && `Denied calls: ${denied}`].filter(Boolean).join('\n');
      const shown = train.some((each) => each.id === id) && { answer: worst?.text, feedback };
      return { case: id, score: meanScore(attempts), ...shown };
    });
  }

  #realize(text: string): Promise<Realized> {
    const { surface, method } = this.terms;
    const realizing = this.#realized.get(text) ?? surface.realize(text, method.given?.includes(text) ?? false);
    this.#realized.set(text, realizing);
    return realizing;
  }

  async #measure(text: string, cases: Case[]): Promise<(Realized & { attempts: AttemptResult[] }) | string> {
    const { method, goal, selection, options } = this.terms;
    if (typeof text !== 'string') throw new LonghaulError('invalid_method', 'A candidate must be a text.');
    if (!this.candidates.includes(text)) this.candidates.push(text);
    const candidate = this.candidates.indexOf(text);
    const on = cases.every((each) => selection.includes(each)) ? 'selection' : 'train';
    try {
      const realized = await this.#realize(text);
      // One at a time, so that the concurrency holds for the whole search and no key is run twice at once.
      const running = this.#queue.then(async () => {
        // Whichever ran first would pay to fill the provider's cache, and so seem the dearer.
        if (goal === 'cost' && on === 'selection') await this.#attempts(realized, selection.slice(0, 1), 'warm-up');
        return this.#attempts(realized, cases, candidate === 0 ? 'baseline' : 'candidate');
      });
      this.#queue = running.catch(() => {});
      const attempts = await running;
      const flagged = on === 'train' ? attempts.filter((attempt) => attempt.denied) : [];
      this.#deniedInTraining.set(text, [...(this.#deniedInTraining.get(text) ?? []), ...flagged]);
      const [score, denied] = [meanScore(attempts), deniedCounts(attempts)];
      options.onEvent?.({ type: 'measured', candidate, on, cases: cases.length, score, denied });
      return { ...realized, attempts };
    } catch (error) {
      if (candidate === 0 || method.given?.includes(text) || !UNRUNNABLE.test(codeOf(error) ?? '')) throw error;
      options.onEvent?.({ type: 'refused', candidate, reason: messageOf(error) });
      return messageOf(error);
    }
  }

  async #attempts(
    { subject }: Realized,
    cases: Case[],
    name: 'baseline' | 'candidate' | 'warm-up',
  ): Promise<AttemptResult[]> {
    const { host, suite, judgeModel, options } = this.terms;
    const budgetName = `search ${host.id}`;
    const isBaseline = name === 'baseline';
    const [key, repetitions] = name === 'warm-up' ? [`${budgetName} ${name}`, 1] : [budgetName, suite.repetitions];
    const { attempts, outcome } = await evaluate(
      { ...suite, cases, repetitions, variants: [{ ...subject, name }] },
      { ...options, judgeModel, key, budgetName, isStep: true },
    );
    if (outcome !== 'succeeded') throw stoppage(outcome, undefined);
    this.unrepeatable ||= attempts.some(({ unrepeatable }) => unrepeatable);
    for (const { conversation, case: id, status, feedback, error, costUsd, gradingUsd } of attempts) {
      // An outage says nothing of a candidate. Work that breaks a grader earns nothing, unless it is the baseline's.
      if (status === 'service_error' || (status === 'grader_error' && isBaseline))
        throw stoppage('failed', { code: status, message: `on the case ${id}: ${error?.message ?? feedback}` });
      this.#costs.set(conversation, totalOf([costUsd, gradingUsd]));
      if (isBaseline && status === 'failed') this.failures.set(conversation, { conversation, case: id, feedback });
    }
    return attempts;
  }

  /** The agents that write candidates get none of the user's tools, servers or memory, but keep to their rules. */
  #scope(tools: readonly Tool[] = []): Scope {
    const { runtime, options } = this.terms;
    const defaults = { permissions: options.runtime.defaults?.permissions };
    return runtime.scope({ tools, defaults, skills: [], memory: false });
  }

  async #ask(task: string, systemPrompt = ''): Promise<string> {
    const { host, searchModel: model, options } = this.terms;
    // The same question again wants another answer.
    const question = hashOf(JSON.stringify([systemPrompt, task]));
    const times = (this.#asked.get(question) ?? 0) + 1;
    this.#asked.set(question, times);
    const key = `search ${host.id} ask ${question} ${times}`;
    const request = { key, task, model, profile: { prompt: { systemPrompt } }, budget: this.#budget };
    const result = await this.#scope().run(request, { signal: options.signal });
    return this.#paid(result).text;
  }

  /** An agent that has failed for good, or met a limit of its own, leaves the method to make of that what it can. */
  #paid<Result extends RunResult>(result: Result): Result {
    const { conversation, costUsd, outcome, error } = result;
    if (error?.sharedBudget || outcome === 'interrupted' || isServiceFailure(result)) throw stoppage(outcome, error);
    this.#costs.set(conversation, costUsd);
    return result;
  }

  async #withTeam<T>(
    { key, root, tools }: Parameters<Search['withTeam']>[0],
    lead: (team: Team) => Promise<T>,
  ): Promise<T> {
    const { host, searchModel: model, options } = this.terms;
    const denyExternalEffects = !options.allowEffects;
    const passEnv = denyExternalEffects ? undefined : options.passEnv;
    const workspace = { root, sandbox: host.sandbox, passEnv, extensions: { hidden: host.hidden } };
    const request = {
      key: `search ${host.id} team ${key}`,
      model,
      workspace,
      budget: this.#budget,
      denyExternalEffects,
    };
    const counting = (team: Team) =>
      lead({ ...team, run: async (assignment) => this.#paid(await team.run(assignment)) });
    return this.#scope(tools).lead(request, counting, {
      signal: options.signal,
      approve: neverWidening(options.approve),
    });
  }
}
