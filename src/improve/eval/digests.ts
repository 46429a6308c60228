// What makes two cases, or two ways of being the agent, the same.
import { isAbsolute } from 'node:path';
import { digestOf } from '../../core/index.js';
import type { RuntimeOptions } from '../../runtime/index.js';
import { gatherSkills } from '../../tools/index.js';
import type { Case, Subject } from './types.js';

/** Of what it asks and how it is graded, whatever its id and split. A function counts by its own source alone. */
export function digestOfCase({ task, files = {}, graders = [], environment }: Case): string {
  return digestOf({
    task,
    files,
    graders: graders.map((grader) => (typeof grader === 'function' ? String(grader) : grader)),
    environment: environment && (['open', 'tools', 'score'] as const).map((name) => environment[name].toString()),
  });
}

/** A commit names its code wherever the repository lies. */
export const digestOfSubject = ({ profile, model, code, files = {} }: Subject): string =>
  digestOf({ profile, model, files, code: code && { commit: code.commit, patch: code.patch || undefined } });

/** What the runtime gives to every agent. If that changes, earlier scores are not this agent's. */
export async function holdingsOf({ defaults, tools = [], skills: folders = [] }: RuntimeOptions): Promise<object> {
  const { skills } = await gatherSkills([], folders.filter(isAbsolute));
  return {
    defaults,
    tools: tools.map(({ name, description, inputSchema }) => [name, description, inputSchema]),
    skills: skills.map(({ name, description, body }) => [name, description, body]),
  };
}
