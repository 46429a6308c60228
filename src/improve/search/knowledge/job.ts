// Agents take turns to improve a copy of the knowledge base. Each starts from the last copy that scored no worse.
import { lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { attempt, LonghaulError, parseOrThrow } from '../../../core/index.js';
import { type Edits, parseSnapshot, reviseSnapshot } from '../../../knowledge/base/index.js';
import { cleanText, realPathOf } from '../../../workspace/index.js';
import { writeFiles } from '../../eval/index.js';
import { inScratch } from '../scratch.js';
import type { Method, Search, Trial } from '../types.js';
import { jobTask } from './job.prompt.js';
import { isNewName } from './surface.js';

export interface KnowledgeJobOptions {
  /** What to improve, in your own words. */
  about?: string;
  /** How many agents may take a turn. It defaults to 3. */
  steps?: number;
}

interface Candidate {
  edits: Edits;
  date?: string;
}

const MAX_ROUNDS = 60;
const optionsSchema = z.strictObject({
  about: z.string().trim().min(1).optional(),
  steps: z.int().min(1).max(100).default(3),
});

/**
 * Maps a source's name to a path inside the copy. Sources outside the project go under `_other/`, and so do hidden
 * files, which could be mistaken for git's own.
 */
const pathInCopy = (name: string) => (isNewName(name) ? name : `_other/${encodeURIComponent(name).slice(-200)}`);

/** Returns null if the agent has left anything but a text file at the path, such as a link. */
function readTextFile(path: string): string | null {
  const isFile = attempt(() => realPathOf(path) === path && lstatSync(path).isFile());
  return (isFile && cleanText(readFileSync(path))) || null;
}

/** The agent's work comes back as a patch, which is journalled, so a job that resumes needs nothing from the disk. */
function runImprovingAgent(search: Search, key: string, from: Candidate, task: string): Promise<Candidate | undefined> {
  const live = search.context.baseline.files ?? {};
  const sources = [...parseSnapshot(from.date ? reviseSnapshot(live, from.edits, from.date) : live).values()];
  const names = new Map(sources.map(({ name }) => [pathInCopy(name), name]));
  return inScratch(search.context, key, async (root) => {
    await writeFiles(root, Object.fromEntries(sources.map(({ name, text }) => [pathInCopy(name), text])));
    return search.withTeam({ key, root }, async (team) => {
      const { patch } = await team.run({ key, task, workspace: 'isolated', budget: { maxRounds: MAX_ROUNDS } });
      const { files } = await team.apply(patch ?? '');
      const places = files.filter((place) => names.has(place) || isNewName(place));
      if (!places.length) return undefined;
      const edits = places.map((place) => [names.get(place) ?? place, readTextFile(join(root, place))]);
      const date = await team.once('date', () => new Date().toISOString());
      return { edits: { ...from.edits, ...Object.fromEntries(edits) }, date };
    });
  });
}

const totalScore = (trials: readonly Trial[]) => trials.reduce((sum, { score }) => sum + score, 0);

/** The method for the `knowledge` surface. The runtime's tools must include `knowledgeSearchTool()`. */
export function knowledgeJob(options: KnowledgeJobOptions = {}): Method {
  const { about, steps } = parseOrThrow(optionsSchema, options, 'invalid_method', 'The options of knowledgeJob');
  return {
    name: 'knowledge-job',
    settings: { about: about ?? null, steps },
    async prepare({ surface, train }) {
      if (surface === 'knowledge' && (train || about)) return null;
      const needs = 'A knowledge job needs the knowledge surface, and cases with "split: train" or else --about.';
      throw new LonghaulError('invalid_method', needs);
    },
    async search(search) {
      const tasks = new Map(search.train.map(({ id, task }) => [id, task]));
      const measure = async (text: string) => (tasks.size ? search.measure(text, [...tasks.keys()]) : []);
      let best = { candidate: { edits: {} } as Candidate, trials: await measure(search.current) };
      const finalists: string[] = [];
      for (let turn = 1; turn <= steps; turn++) {
        const failed = best.trials.filter(({ score }) => score < 1);
        if (!failed.length && turn > 1 && tasks.size) break;
        const cases = failed.map((trial) => ({ ...trial, task: tasks.get(trial.case) ?? '' }));
        const task = jobTask(cases, search.context.project, about);
        const candidate = await runImprovingAgent(search, `knowledge-${turn}`, best.candidate, task);
        if (!candidate) continue;
        const trials = await measure(JSON.stringify(candidate));
        if (totalScore(trials) < totalScore(best.trials)) continue;
        best = { candidate, trials };
        finalists.push(JSON.stringify(candidate));
      }
      return finalists;
    },
  };
}
