// `/NAME`, for each skill that the agent holds.

import { clip } from '../../../core/index.js';
import { layered, skillsOf } from '../../../profile/index.js';
import { gatherSkills } from '../../../tools/index.js';
import { useSkill } from './chat.prompt.js';
import type { SlashCommand } from './commands.js';
import { promptFor } from './messages.js';
import type { Session } from './session.js';
import { takeTurn } from './turn.js';

/** A skill that cannot be read is left for the next turn to report. */
export async function skillCommands({ opened: { options }, asked }: Session): Promise<SlashCommand[]> {
  const inline = skillsOf(layered(options.defaults ?? {}, asked.profile ?? {}));
  const { skills } = await gatherSkills(inline, options.skills ?? []).catch(() => ({ skills: [] }));
  return skills
    .filter(({ name }) => /^[\w-]+$/.test(name))
    .map(({ name, description }) => ({
      name,
      takes: '[text]',
      about: clip(description, 200),
      async run(session, text, signal) {
        await takeTurn(
          session,
          { task: await promptFor(session, { typed: text, text: useSkill(name, text) }) },
          signal,
        );
      },
    }));
}
