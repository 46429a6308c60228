// What decides a score, besides the agent and the case. A search resumes, and is proposed, only under the same.
import { isAbsolute } from 'node:path';
import { modelOf } from '../../agent/index.js';
import { digestOf } from '../../core/index.js';
import { gatherSkills } from '../../tools/index.js';
import type { Subject } from '../eval/index.js';
import type { SearchOptions, SearchResult } from './types.js';

export async function conditionsOf(
  { model, profile }: Subject,
  { runtime = {}, approve }: Pick<SearchOptions, 'runtime' | 'approve'>,
): Promise<SearchResult['conditions']> {
  const { defaults, tools = [], skills: folders = [] } = runtime;
  const { skills } = await gatherSkills([], folders.filter(isAbsolute));
  const offered = [
    ...tools.map((one) => [one.name, one.description, one.inputSchema]),
    ...skills.map((one) => [one.name, one.description, one.body]),
  ];
  return {
    model: modelOf(model ?? profile.model?.default, runtime),
    settings: digestOf([defaults, offered], 16),
    approving: approve !== undefined,
  };
}
