// Lists the skills for the context note. The listing depends on the task only if there are too many skills to list.
import { rowsThatFit } from '../../context/index.js';
import { clip } from '../../core/index.js';
import type { Sections } from '../../journal/index.js';
import { bestMatches } from '../best-matches.js';
import type { SkillText } from './front-matter.js';

const MAX_LISTING_CHARS = 8000;
/** Descriptions are cut to the first of these lengths at which the whole listing fits. */
const DESCRIPTION_CHARS = [1024, 500, 250, 120];
const MAX_NAMES_CHARS = 2000;
const MAX_SUGGESTED = 5;

export const skillLine = ({ name, description }: SkillText, chars: number): string =>
  `- ${name}: ${clip(description, chars)}`;

export function listingSections(skills: readonly SkillText[], task: string): Sections {
  if (skills.length === 0) return { skills: '', 'suggested skills': '' };
  for (const chars of DESCRIPTION_CHARS) {
    const lines = skills.map((skill) => skillLine(skill, chars)).join('\n');
    if (lines.length <= MAX_LISTING_CHARS)
      return { skills: `Skills. Before work that one covers, call load_skill:\n${lines}`, 'suggested skills': '' };
  }
  const names = skills.map(({ name }) => `${name}, `);
  const shown = names.slice(0, rowsThatFit(names, MAX_NAMES_CHARS));
  const list = `${shown.join('').slice(0, -2)}${shown.length < names.length ? ' and more' : ''}`;
  const suggested = bestMatches(skills, task)
    .slice(0, MAX_SUGGESTED)
    .map((skill) => skillLine(skill, 250));
  return {
    skills: `There are ${skills.length} skills: ${list}. skill_search finds them by subject. Before work that one covers, call load_skill.`,
    // If no skill matches this task, the previous suggestions stay.
    ...(suggested.length > 0 && { 'suggested skills': `Skills that may matter:\n${suggested.sort().join('\n')}` }),
  };
}
