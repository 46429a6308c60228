// What decides a score, besides the agent and the case. A search resumes, and is proposed, only under the same.

import { digestOf } from '../../core/index.js';
import { modelOf } from '../../runtime/index.js';
import { holdingsOf, type Subject } from '../eval/index.js';
import type { SearchOptions, SearchResult } from './types.js';

export async function conditionsOf(
  { model, profile }: Subject,
  { runtime = {}, approve }: Pick<SearchOptions, 'runtime' | 'approve'>,
): Promise<SearchResult['conditions']> {
  return {
    model: modelOf(model ?? profile.model?.default, runtime),
    settings: digestOf(await holdingsOf(runtime), 16),
    approving: approve !== undefined,
  };
}
