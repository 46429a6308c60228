import type { Toolset } from '../tool.js';
import type { Skill } from './folder.js';
import { gatherSkills } from './library.js';
import { listingSections } from './listing.js';
import { loadSkill, skillSearch } from './tools.js';

export { readSkill, type Skill } from './folder.js';

export const SKILL_TOOL_NAMES = ['skill_search', 'load_skill'];

/**
 * Returns the skill tools. Their definitions name no skill, so adding or editing a skill never changes the cached
 * setup.
 */
export async function skillTools(sources: {
  /** The profile's skills. They take precedence over skills of the same name in a folder. */
  inline: readonly Skill[];
  /**
   * Absolute paths of folders with one subfolder for each skill. The first skill with a name wins, and a missing folder
   * is not an error.
   */
  folders: readonly string[];
  /** True if the conversation already has the skill tools. They must then stay, even if no skill is left. */
  held: boolean;
  task: string;
}): Promise<Toolset> {
  const { skills, warnings } = await gatherSkills(sources.inline, sources.folders);
  if (skills.length === 0 && !sources.held) return { tools: [], warnings };
  const offered = skills.filter(({ byNameOnly }) => !byNameOnly);
  return {
    tools: [skillSearch(offered), loadSkill(skills)],
    sections: listingSections(offered, sources.task),
    warnings,
  };
}
