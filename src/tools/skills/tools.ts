import { posix } from 'node:path';
import { z } from 'zod';
import { clip, hashOf, LonghaulError, splitLines } from '../../core/index.js';
import type { View } from '../../journal/index.js';
import type { Workspace } from '../../workspace/index.js';
import { bestMatches } from '../best-matches.js';
import { builtIn, type Tool } from '../tool.js';
import { SKILL_FILE } from './folder.js';
import type { LoadedSkill } from './library.js';
import { skillLine } from './listing.js';

const MAX_FOUND = 10;
const MAX_FILES_CHARS = 2000;

/** A result with a view lets a second load be answered with "unchanged" while the first is still in the context. */
const wholeView = (subject: string, text: string): View => ({
  subject,
  request: 'whole',
  version: hashOf(text, 16),
  from: 1,
  to: splitLines(text).length,
  whole: true,
});

function locationNote({ folder }: LoadedSkill, workspace: Workspace | undefined): string {
  if (!workspace) return '';
  return folder && (workspace.reach === 'machine' || workspace.files.isVisible(folder))
    ? ` Commands find them in ${folder}.`
    : ' Commands cannot see them: to run a script, load it and write a copy.';
}

async function filesLine(skill: LoadedSkill, workspace: Workspace | undefined): Promise<string> {
  const paths = clip((await skill.paths()).join(', '), MAX_FILES_CHARS);
  return paths && `[Its files, for load_skill's path: ${paths}.${locationNote(skill, workspace)}]`;
}

export function skillSearch(skills: readonly LoadedSkill[]): Tool {
  return builtIn({
    name: 'skill_search',
    description: 'Find skills by keywords.',
    effect: 'read',
    input: z.strictObject({ query: z.string() }),
    async run({ query }) {
      const found = query.trim() ? bestMatches(skills, query) : skills;
      const lines = found.slice(0, MAX_FOUND).map((skill) => skillLine(skill, 1024));
      if (found.length > MAX_FOUND) lines.push(`[${found.length - MAX_FOUND} more. Narrow the query.]`);
      return { text: lines.join('\n') || 'No skill matches.' };
    },
  });
}

export function loadSkill(skills: readonly LoadedSkill[]): Tool {
  return builtIn({
    name: 'load_skill',
    description: "Load a skill's instructions, or with path one of its files.",
    effect: 'read',
    input: z.strictObject({ name: z.string(), path: z.string().optional() }),
    async run({ name, path = '' }, { workspace }) {
      const skill = skills.find((held) => held.name === name);
      if (!skill) throw new LonghaulError('not_found', `There is no skill "${name}". Find one with skill_search.`);
      if (['.', SKILL_FILE].includes(posix.normalize(path))) {
        const text = `${skill.body || skill.description}\n\n${await filesLine(skill, workspace)}`.trim();
        return { text, pinned: true, view: wholeView(`skill ${name}`, text), did: `loaded skill ${name}` };
      }
      const text = await skill.read(path, workspace);
      if (text === undefined) {
        const files = await filesLine(skill, undefined);
        throw new LonghaulError('not_found', `The skill ${name} has no file ${path}. ${files}`.trim());
      }
      const subject = `${posix.normalize(path)} of skill ${name}`;
      return { text, view: wholeView(subject, text), did: `loaded ${subject}` };
    },
  });
}
