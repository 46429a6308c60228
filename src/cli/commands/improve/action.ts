// Runs `longhaul improve`: from flags to a search, and from its result to the terminal.
import { readFile } from 'node:fs/promises';
import {
  codeOf,
  dollars,
  keysIn,
  LonghaulError,
  messageOf,
  plural,
  printable,
  scrub,
  shellWord,
} from '../../../core/index.js';
import { describeDenied, loadSuite } from '../../../improve/eval/index.js';
import {
  codeAgent,
  diffOf,
  gepa,
  improve,
  knowledgeJob,
  type Method,
  type SearchEvent,
  type SearchResult,
  skillOpt,
  sweep,
} from '../../../improve/search/index.js';
import type { Journal } from '../../../journal/index.js';
import { baseAbove, snapshotOf } from '../../../knowledge/base/index.js';
import { readText } from '../../../profile/index.js';
import { decode, folderOf, projectFoldersOf } from '../../../workspace/index.js';
import { EXIT, exitCodeOf } from '../../flags.js';
import { interruption } from '../../reporting.js';
import { openRuntime } from '../../settings/open-runtime.js';
import { profileIn } from '../../settings/project.js';
import { findProfile } from '../../settings/settings.js';
import { holdsInFull, standingOf } from '../../settings/trust.js';
import { jsonLine, outputWasLost, print, say } from '../../terminal/output.js';
import type { ImproveFlags } from './flags.js';

const STOPS: Record<string, number | undefined> = {
  interrupted: EXIT.interrupted,
  max_cost: EXIT.exhausted,
  search_stopped: EXIT.failed,
  method_failed: EXIT.failed,
};

const usage = (message: string) => new LonghaulError('bad_usage', message);

/** A patch keeps the line ends of the files that it changes, unless its own lines have been converted too. */
async function readPatch(path: string): Promise<string> {
  const { text = '' } = decode(await readFile(path)) ?? {};
  return /^(diff --git|\+\+\+) .*\r\n/m.test(text) ? text.replaceAll('\r\n', '\n') : text;
}

async function methodOf({ surface, candidate, steps, about, method: named }: ImproveFlags): Promise<Method> {
  const isText = surface !== 'code' && surface !== 'knowledge';
  const name = named ?? (candidate ? 'sweep' : isText ? undefined : 'agent');
  if (!name) throw usage('Say how to search: --candidate FILE... for a sweep, or --method gepa or --method skillopt.');
  if ((name === 'sweep') !== Boolean(candidate))
    throw usage('A sweep needs --candidate, and no other method takes it.');
  if (steps && name === 'sweep') throw usage('A sweep tries each --candidate once, and takes no --steps.');
  if (about && (name !== 'agent' || surface !== 'knowledge')) throw usage('Only a knowledge job takes --about.');
  if (name === 'gepa') return gepa({ steps });
  if (name === 'skillopt') return skillOpt({ steps });
  if (name === 'agent') return surface === 'knowledge' ? knowledgeJob({ steps, about }) : codeAgent({ steps });
  const read = (path: string) =>
    (surface === 'code' ? readPatch : readText)(path).catch((error: unknown) => {
      throw usage(`Cannot read the candidate ${path}: ${messageOf(error)}.`);
    });
  return sweep(await Promise.all((candidate ?? []).map(read)));
}

const percent = (score: number) => `${Number((score * 100).toFixed(1))}%`;
const money = (usd: number | null | undefined) => (typeof usd === 'number' ? dollars(usd) : 'an unknown cost');

function lineOf(event: SearchEvent): string {
  if (event.type === 'started') {
    const { id, resumed, differs, cases } = event;
    const anew = differs.length ? `, anew, since the last differs in its ${differs.join(' and ')}` : '';
    return `${resumed ? 'Resuming' : 'Starting'} search ${id}${anew}: ${cases.train} training, ${cases.selection} selection and ${cases.final} unseen final cases`;
  }
  const who = event.candidate ? `candidate ${event.candidate}` : 'baseline';
  if (event.type === 'refused') return `· ${who} is refused: ${event.reason}`;
  if (event.type === 'discounted')
    return `· ${who} is discounted on ${plural(event.cases, 'selection case')}, where denied calls may have flattered it`;
  const denied = describeDenied(event.denied);
  return `· ${who}: ${percent(event.score)} on ${plural(event.cases, `${event.on === 'train' ? 'training' : event.on} case`)}${denied && `, denied ${denied}`}`;
}

function summaryOf(result: SearchResult, { yes, sandbox, settings, allowEffects }: ImproveFlags): string {
  const { id, surface, goal, candidate, changes, cases, scores, attemptUsd, tried, costUsd } = result;
  const where = `on ${plural(Object.keys(cases.selection).length, 'selection case')}`;
  const effort = `${plural(tried, 'candidate')} tried, for ${money(costUsd)}.`;
  if (!candidate || scores.winner === undefined)
    return `No candidate ${goal === 'cost' ? 'was cheaper and matched' : 'beat'} the baseline's ${percent(scores.baseline)} ${where}. ${effort}\n`;
  const flags = [
    yes && ' --yes',
    allowEffects && ' --allow-effects',
    !sandbox && ' --no-sandbox',
    settings && ` --settings ${shellWord(settings)}`,
  ];
  const gain = Number(((scores.winner - scores.baseline) * 100).toFixed(1));
  return [
    `A candidate for ${surface} won ${where}: ${percent(scores.winner)} against ${percent(scores.baseline)} (+${gain} points).`,
    `${goal === 'cost' ? `An attempt takes ${money(attemptUsd.winner)} against ${money(attemptUsd.baseline)}. ` : ''}${effort}\n`,
    changes.length ? diffOf(changes) : `${candidate.text}\n`,
    changes.length
      ? `Nothing is live. To measure it on the final cases: longhaul propose ${id}${flags.filter(Boolean).join('')}\n`
      : 'The profile is in no file, so there is nothing to put live. Name one with --profile.\n',
  ].join('\n');
}

/** A search reads the whole file, so it cannot leave out the parts that wait for trust, as a run does. */
async function fileOf(profile: string, journal: Journal): Promise<string> {
  const { path, project } = findProfile(profile, projectFoldersOf(folderOf('.')), process.env);
  if (!project || holdsInFull(await standingOf(journal, await profileIn(project, path)))) return path;
  throw usage(`The profile ${profile} can be improved only once it is trusted.`);
}

async function search(path: string, flags: ImproveFlags, signal: AbortSignal): Promise<SearchResult> {
  const { surface, searchModel, judgeModel, goal, resume, sandbox, allowNetwork, concurrency } = flags;
  const method = await methodOf(flags);
  const suite = await loadSuite(path, { onWarning: (warning) => say(`longhaul: ${warning}`) });
  // The order of `longhaul eval`, or the search would tune one model and production run another.
  const model = flags.model || suite.variants[0]?.model || process.env.LONGHAUL_MODEL || undefined;
  // Production has the project's knowledge base, so every attempt has it too.
  const files = snapshotOf(baseAbove(folderOf('.')), suite.sources);
  if (Object.keys(files).length) for (const variant of suite.variants) variant.files = files;
  const { close, options, settingsFiles, passEnv } = await openRuntime({ ...flags, resume: undefined });
  // An optimiser asks for many a measurement twice.
  const said = new Set<string>();
  try {
    const profile = flags.profile && (await fileOf(flags.profile, options.journal));
    return await improve(
      { suite, surface, method, profile, model, searchModel, judgeModel, goal, resume },
      {
        runtime: options,
        sandbox,
        allowNetwork,
        allowEffects: flags.allowEffects,
        settingsFiles,
        passEnv,
        concurrency,
        maxCostUsd: flags.maxCost,
        // Nobody is asked, since an answer would be part of what is measured.
        approve: flags.yes ? ({ kind }) => kind === 'tool' : undefined,
        signal,
        onEvent(event) {
          const line = lineOf(event);
          if (!said.has(line)) say(line);
          said.add(line);
        },
      },
    );
  } finally {
    await close();
  }
}

export async function runSearch(path: string, flags: ImproveFlags): Promise<number> {
  try {
    const result = await search(path, flags, interruption());
    print(flags.json ? jsonLine(result) : printable(summaryOf(result, flags)));
    return (await outputWasLost()) ? EXIT.failed : EXIT.succeeded;
  } catch (error) {
    say(`longhaul: ${scrub(messageOf(error), keysIn(process.env))}`);
    return STOPS[codeOf(error) ?? ''] ?? exitCodeOf(error);
  }
}
