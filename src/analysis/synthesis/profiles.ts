import type { Profile } from '../../profile/index.js';
import { CONTEXT_TOOLS, OPTIONAL_TOOLS, SKILL_TOOL_NAMES, WORKSPACE_TOOLS } from '../../tools/index.js';
import { LITERATURE_TOOL_NAMES } from '../literature/index.js';
import { REVIEWER, SYNTHESIS } from './synthesis.prompt.js';

const BUILT_IN = [...WORKSPACE_TOOLS, ...CONTEXT_TOOLS, ...OPTIONAL_TOOLS]
  .map(({ name }) => name)
  .concat(SKILL_TOOL_NAMES);

function profile(name: string, systemPrompt: string, held: readonly string[], registered: readonly string[]): Profile {
  const withheld = [...BUILT_IN, ...registered].filter((tool) => !held.includes(tool)).sort();
  return {
    name,
    prompt: { systemPrompt },
    tools: Object.fromEntries(withheld.map((tool) => [tool, false])),
    context: { guides: false, taskIndex: false },
  };
}

export function synthesisProfile(registered: readonly string[], offline: boolean): Profile {
  const held = ['read_file', 'grep', 'recall', 'workspace_search', 'submit_synthesis', 'report_blocker'];
  return profile('synthesis', SYNTHESIS, offline ? held : [...held, 'literature_reviewer'], registered);
}

export const reviewerProfile = (registered: readonly string[]): Profile =>
  profile('literature_reviewer', REVIEWER, [...LITERATURE_TOOL_NAMES, 'recall'], registered);
