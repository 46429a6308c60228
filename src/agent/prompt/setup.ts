// Builds the setup. It depends only on the profile and the tools, and holds no path, date or id.
import type { JsonObject, Setup } from '../../journal/index.js';
import { instructionsOf, type Profile } from '../../profile/index.js';
import type { Tool } from '../../tools/index.js';
import { GENERAL, WORKSPACE } from './system.prompt.js';

/** Only the conversation's `own` profile is stored, so that a default which is later removed does not live on in it. */
export function buildSetup(
  model: string,
  profiles: { own: Profile; whole: Profile },
  toolbox: { listed: readonly Tool[]; mcp: JsonObject | undefined },
  hasWorkspace: boolean,
): Setup {
  const { own, whole } = profiles;
  const { systemPrompt = hasWorkspace ? WORKSPACE : GENERAL } = whole.prompt ?? {};
  return {
    model,
    profile: own as JsonObject,
    settings: { ...whole.model, default: undefined },
    tools: toolbox.listed.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
    system: [systemPrompt, ...instructionsOf(whole)].filter((text) => text.trim()).join('\n\n'),
    mcp: toolbox.mcp,
  };
}
