// A patch with a secret in it is journalled redacted. That version would write the placeholder, so the whole patch
// is kept in a private file beside the journal, and only that is ever applied.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Services } from '../agent/index.js';
import { hashOf, LonghaulError, messageOf, REDACTED, scrub } from '../core/index.js';
import type { StreamInfo } from '../journal/index.js';
import { isSecretFile, removeFolder, writeAtomically } from '../workspace/index.js';

/** The change to a file that is not UTF-8. It is compressed, so no secret in it could be recognised. */
const BINARY_CHANGE =
  /^(diff --git .*?"?([^ "\n]+)"?\n(?:(?!diff --git ).+\n){0,4}GIT binary patch\n)(?:(?!diff --git ).*\n)*/gm;

const patchesOf = ({ copiesFolder }: Services, lead: StreamInfo): string =>
  join(copiesFolder, `longhaul-patches-${lead.id.replace(/[^\w-]/g, '_')}`);

/** The version of the patch that may be journalled and shown. */
export async function storablePatch(services: Services, lead: StreamInfo, patch: string): Promise<string> {
  services.secretFiles?.readOutput(patch, lead.folder ?? '.');
  const shown = scrub(patch, services.keys).replace(BINARY_CHANGE, (change, header: string, path: string) =>
    isSecretFile(basename(path)) ? `${header}${REDACTED}\n` : change,
  );
  if (!shown.includes(REDACTED)) return shown;
  const folder = patchesOf(services, lead);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  // In case the folder lies in the working directory.
  await writeFile(join(folder, '.gitignore'), '*\n');
  for (const version of new Set([shown, patch]))
    if (version.includes(REDACTED)) await writeAtomically(join(folder, hashOf(version)), patch);
  return shown;
}

/** The patch as its worker made it, given that or the version that was journalled. */
export async function wholePatch(services: Services, lead: StreamInfo, patch: string): Promise<string> {
  if (!patch.includes(REDACTED)) return patch;
  const whole = await readFile(join(patchesOf(services, lead), hashOf(patch)), 'utf8').catch((error: unknown) => {
    throw new LonghaulError(
      'placeholder',
      `The patch has ${REDACTED} in place of a secret, and its original cannot be read (${messageOf(error)}). Have the work done again.`,
    );
  });
  // Code that leads a team may quote the patch in a task.
  services.secretFiles?.readOutput(whole, lead.folder ?? '.');
  return whole;
}

export const removePatches = (services: Services, lead: StreamInfo): Promise<void> =>
  removeFolder(patchesOf(services, lead));
