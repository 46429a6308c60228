// Runs `longhaul analyze` and `longhaul ask`: from flags to a request, and from its events to the terminal.
import { resolve } from 'node:path';
import { z } from 'zod';
import { DEFAULT_NAMESPACE, type RunResult } from '../../../agent/index.js';
import { type AnalysisRequest, analyze, ask, readRecord } from '../../../analysis/pipeline/index.js';
import { LonghaulError } from '../../../core/index.js';
import { type Journal, StoredValue } from '../../../journal/index.js';
import { folderOf, realPathOf } from '../../../workspace/index.js';
import { openRuntime } from '../../settings/open-runtime.js';
import { approver } from '../../terminal/approver.js';
import { footer } from '../../terminal/footer.js';
import { drawTree, watchTree } from '../../terminal/live-tree.js';
import { showResult } from '../../terminal/output.js';
import type { AnalyzeFlags, AskFlags } from './flags.js';
import { showAnalysis, showEvent } from './print.js';

const USAGE = 'longhaul analyze DATA "question" --out DIR';

/** What `--continue` takes over from the last run. Never `--yes` or `--no-sandbox`, which are the user's to give. */
const habitsSchema = z
  .object({ out: z.string(), data: z.string(), model: z.string(), environment: z.string(), refs: z.string() })
  .partial()
  .catch({});

const shelfOf = (journal: Journal, name: string) => new StoredValue(journal, DEFAULT_NAMESPACE, name);
const latestHere = (journal: Journal) => shelfOf(journal, `latest analysis from ${folderOf('.')}`);
const habitsOf = (journal: Journal, out: string) => shelfOf(journal, `analysis in ${realPathOf(resolve(out))}`);

const limitsOf = ({ maxCost, maxTokens, maxRounds }: AskFlags) => ({ maxCostUsd: maxCost, maxTokens, maxRounds });

type Words = Pick<AnalysisRequest, 'data' | 'question' | 'revision'>;

/** `--continue` may be added to the first command as it stood, with or without a revision after it. */
async function continuing(words: string[], out: string, lastData: string | undefined): Promise<Words> {
  const record = await readRecord(out);
  if (!record) throw new LonghaulError('no_analysis', `${out} holds no analysis. Start one with: ${USAGE}`);
  const [first, second, third] = words;
  // Only the path that was given before, since a revision may happen to be the name of a file.
  if (words.length < 2) return first && resolve(first) === lastData ? { data: first } : { revision: first };
  if (second === record.question && words.length <= 3) return { data: first, revision: third };
  if (words.length === 2) return { data: first, revision: second };
  throw new LonghaulError('bad_usage', 'Put the revision in quotes: longhaul analyze --continue "drop sample 7"');
}

async function requestOf(words: string[], flags: AnalyzeFlags, journal: Journal): Promise<AnalysisRequest> {
  const [data, ...question] = words;
  const out = flags.out ?? (flags.continue ? habitsSchema.parse(await latestHere(journal).get()).out : undefined);
  if (!out && flags.continue)
    throw new LonghaulError('no_analysis', 'No analysis was started from this folder. Name one with --out DIR.');
  if (!flags.continue && !question.join('').trim())
    throw new LonghaulError('bad_usage', `Give the data, a question and a folder for the results: ${USAGE}`);
  if (!out) throw new LonghaulError('bad_usage', 'Name a folder for the results, as in: --out results');
  const habits = habitsSchema.parse(flags.continue ? await habitsOf(journal, out).get() : {});
  return {
    ...(flags.continue ? await continuing(words, out, habits.data) : { data, question: question.join(' ') }),
    out,
    plan: flags.plan,
    exclude: flags.report ? [flags.report] : [],
    model: flags.model || habits.model || process.env.LONGHAUL_MODEL || undefined,
    environment: flags.env ? resolve(flags.env) : habits.environment,
    refs: flags.refs ? resolve(flags.refs) : habits.refs,
    // The folder knows this too, so that it stays offline when it is moved.
    offline: flags.offline ?? (flags.continue ? (await readRecord(out))?.offline : undefined),
    sandbox: flags.sandbox,
    budget: { ...limitsOf(flags), maxConcurrency: flags.maxWorkers },
  };
}

async function remember(journal: Journal, { out, data, model, environment, refs }: AnalysisRequest): Promise<void> {
  const source = data ? resolve(data) : habitsSchema.parse(await habitsOf(journal, out).get()).data;
  const habits = JSON.parse(JSON.stringify({ out: resolve(out), data: source, model, environment, refs }));
  for (const shelf of [latestHere(journal), habitsOf(journal, out)]) await shelf.update(() => habits);
}

export async function runAnalysis(words: string[], flags: AnalyzeFlags, signal: AbortSignal): Promise<RunResult> {
  const { close, options } = await openRuntime(flags);
  const { journal } = options;
  const approve = approver(flags.yes ?? false);
  const over = new AbortController();
  const ended = new Promise((settle) => over.signal.addEventListener('abort', settle));
  const background: Promise<unknown>[] = [];
  try {
    const request = await requestOf(words, flags, journal);
    const result = await analyze(request, {
      runtime: options,
      signal,
      // The plan is on the screen already.
      approve: (asked, how) =>
        approve(asked.tool?.name === 'run_plan' ? { ...asked, question: 'Run this plan?' } : asked, how),
      onEvent(event) {
        showEvent(event, flags.json ?? false);
        if (event.type !== 'analysis_started') return;
        const atWork: typeof drawTree = (nodes) => drawTree(nodes.filter(({ settled }) => !settled));
        background.push(remember(journal, request), watchTree(journal, event.conversation, ended, atWork));
      },
    }).finally(async () => {
      over.abort();
      await Promise.allSettled(background);
      footer.set([]);
    });
    showAnalysis(result, flags);
    return result;
  } finally {
    await close();
  }
}

export async function runAsk(data: string, question: string, flags: AskFlags, signal: AbortSignal): Promise<RunResult> {
  const { close, options, request } = await openRuntime(flags);
  const json = flags.json ?? false;
  try {
    const result = await ask(
      { data, question, model: request.model, environment: flags.env, sandbox: flags.sandbox, budget: limitsOf(flags) },
      { runtime: options, signal, approve: approver(flags.yes ?? false), onEvent: (event) => showEvent(event, json) },
    );
    showResult(result, '', json);
    return result;
  } finally {
    await close();
  }
}
