// A patch that contains a secret is redacted in the journal. Applying the redacted patch would write the placeholder
// into the user's files, so the original is kept in a private file beside the journal, and only the original is
// applied.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Services } from '../agent/index.js';
import { hashOf, LonghaulError, messageOf, REDACTED, scrub } from '../core/index.js';
import type { StreamInfo } from '../journal/index.js';
import { isSecretFile, removeFolder, writeAtomically } from '../workspace/index.js';

/**
 * Matches a patch's change to a file that is not UTF-8. The data is compressed, so a secret in it cannot be recognised.
 */
const BINARY_CHANGE =
  /^(diff --git .*?"?([^ "\n]+)"?\n(?:(?!diff --git ).+\n){0,4}GIT binary patch\n)(?:(?!diff --git ).*\n)*/gm;

const patchFolder = ({ copiesFolder }: Services, lead: StreamInfo): string =>
  join(copiesFolder, `longhaul-patches-${lead.id.replace(/[^\w-]/g, '_')}`);

/**
 * Returns the version of the patch that may be journalled and shown. If it is redacted, the original is saved to a
 * file.
 */
export async function redactPatch(services: Services, lead: StreamInfo, patch: string): Promise<string> {
  services.secretFiles?.readOutput(patch, lead.folder ?? '.');
  const shown = scrub(patch, services.keys).replace(BINARY_CHANGE, (change, header: string, path: string) =>
    isSecretFile(basename(path)) ? `${header}${REDACTED}\n` : change,
  );
  if (!shown.includes(REDACTED)) return shown;
  const folder = patchFolder(services, lead);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // The folder may lie inside the working directory, where git must not pick it up.
  await writeFile(join(folder, '.gitignore'), '*\n');
  for (const version of new Set([shown, patch]))
    if (version.includes(REDACTED)) await writeAtomically(join(folder, hashOf(version)), patch);
  return shown;
}

/** Returns the patch as its worker made it. `patch` may be the original or the redacted version. */
export async function readOriginalPatch(services: Services, lead: StreamInfo, patch: string): Promise<string> {
  if (!patch.includes(REDACTED)) return patch;
  const whole = await readFile(join(patchFolder(services, lead), hashOf(patch)), 'utf8').catch((error: unknown) => {
    throw new LonghaulError(
      'placeholder',
      `The patch has ${REDACTED} in place of a secret, and its original cannot be read (${messageOf(error)}). Have the work done again.`,
    );
  });
  // Code that leads a team may quote the patch in a task, so its secrets must be known for redaction.
  services.secretFiles?.readOutput(whole, lead.folder ?? '.');
  return whole;
}

export const removePatches = (services: Services, lead: StreamInfo): Promise<void> =>
  removeFolder(patchFolder(services, lead));
