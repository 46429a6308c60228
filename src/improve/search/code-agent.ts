import { z } from 'zod';
import { clip, LonghaulError, parseOrThrow } from '../../core/index.js';
import { createWorkspace } from '../eval/workspace.js';
import { codeTask } from './methods.prompt.js';
import { inScratch } from './scratch.js';
import type { Method, Search } from './types.js';

const MAX_CASES_SHOWN = 12;
const MAX_CHARS = 2000;
const MAX_ROUNDS = 60;

const optionsSchema = z.strictObject({ steps: z.int().positive().default(3) });

async function writePatches(search: Search, root: string, steps: number): Promise<string[]> {
  const tasks = new Map(search.train.map(({ id, task }) => [id, task]));
  const patches: string[] = [];
  for (let step = 1; step <= steps; step++) {
    const earlier = patches.at(-1) ?? search.current;
    const shortfalls = (await search.measure(earlier, [...tasks.keys()]))
      .filter(({ score }) => score < 1)
      .slice(0, MAX_CASES_SHOWN)
      .map((trial) => ({
        ...trial,
        task: clip(tasks.get(trial.case) ?? '', MAX_CHARS),
        answer: clip(trial.answer ?? '', MAX_CHARS),
        feedback: clip(trial.feedback ?? '', MAX_CHARS),
      }));
    if (shortfalls.length === 0) break;
    const key = `patch ${step}`;
    const { patch } = await search.withTeam({ key, root }, (team) =>
      team.run({ key, task: codeTask(shortfalls, earlier), workspace: 'isolated', budget: { maxRounds: MAX_ROUNDS } }),
    );
    if (patch) patches.push(patch);
  }
  return patches;
}

/**
 * An agent writes up to `steps` patches, each in its own worktree, guided by how the last did on the training cases.
 */
export function codeAgent(options: { steps?: number } = {}): Method {
  const settings = parseOrThrow(optionsSchema, options, 'invalid_method', 'The options of codeAgent');
  return {
    name: 'code-agent',
    settings,
    async prepare({ surface, train }) {
      if (surface === 'code' && train > 0) return null;
      throw new LonghaulError('invalid_method', 'A code agent needs the code surface, and cases with "split: train".');
    },
    search: (search) =>
      inScratch(search.context, 'code', async (root) => {
        const { baseline, hidden, env } = search.context;
        // The agent gets only the commit's files, because the repository and its history may hold the suite.
        await createWorkspace(root, baseline, { id: '', task: '' }, { hidden, env });
        return writePatches(search, root, settings.steps);
      }),
  };
}
