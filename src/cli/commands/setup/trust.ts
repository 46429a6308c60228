// `longhaul trust`: accepts, shows or revokes what this project's settings may do.
import { messageOf } from '../../../core/index.js';
import type { Journal } from '../../../journal/index.js';
import { projectFoldersOf } from '../../../workspace/index.js';
import { type ProjectPart, profileFoldersOf, profileIn, profilesAt, settingsIn } from '../../settings/project.js';
import { allowedIn, decide, filesOf, listOfPowers, revoke, STANDINGS, standingOf } from '../../settings/trust.js';

/** A named profile that cannot be read is in nobody's way until it is used. */
async function partsIn(folder: string, problems: string[]): Promise<ProjectPart[]> {
  const parts = [await settingsIn(folder)];
  for (const path of profileFoldersOf(folder).flatMap(profilesAt))
    parts.push(await profileIn(folder, path).catch((error: unknown) => void problems.push(messageOf(error))));
  return parts.flatMap((part) => part ?? []);
}

/** Returns what to print. */
export async function trust(
  journal: Journal,
  root: string,
  flags: { show?: boolean; revoke?: boolean },
): Promise<string> {
  const folders = projectFoldersOf(root).toReversed();
  if (flags.revoke) {
    for (const folder of folders) await revoke(journal, folder);
    return `Nothing in ${folders.join(' or ')} is trusted now, or allowed always.`;
  }
  const lines: string[] = [];
  const parts: ProjectPart[] = [];
  for (const folder of folders) parts.push(...(await partsIn(folder, lines)));
  for (const part of parts) {
    if (!flags.show && part.powers.length) await decide(journal, part, true);
    lines.push(...part.warnings, `${filesOf(part)}: ${STANDINGS[await standingOf(journal, part)]}`, listOfPowers(part));
  }
  if (parts.length === 0) lines.push(`${root} has no project settings, so there is nothing to trust.`);
  const allowed = flags.show ? await allowedIn(journal, root) : [];
  if (allowed.length) lines.push('Always allowed here:', ...allowed.map((scope) => `  ${scope}`));
  return lines.filter(Boolean).join('\n');
}
