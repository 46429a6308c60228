import { LonghaulError } from '../../core/index.js';
import type { Method } from './types.js';

/** Tries each of the given candidates. */
export function sweep(candidates: readonly string[]): Method {
  if (!Array.isArray(candidates) || candidates.length === 0 || candidates.some((each) => typeof each !== 'string'))
    throw new LonghaulError('invalid_method', 'A sweep needs a list of one or more candidates, each a text.');
  const given: string[] = [...candidates];
  return { name: 'sweep', given, search: async () => given };
}
