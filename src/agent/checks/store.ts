// Where a conversation keeps its check's files. They are not in the journal, since tests and configuration hold keys.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';

export const checkFolderOf = (copiesFolder: string, conversation: string): string =>
  join(copiesFolder, `longhaul-check-${conversation.replace(/[^\w-]/g, '_')}`);

/** For when a turn is over. If its process died with the files swapped, they are swapped back. Returns any warnings. */
export async function clearCheckFolder(folder: string, keepBaseline = false): Promise<string[]> {
  if (!existsSync(folder)) return [];
  const [{ swapBack }, { VersionStore }] = await Promise.all([import('./swap.js'), import('./versions.js')]);
  const warnings = await swapBack(new VersionStore(folder), true);
  if (!keepBaseline) await rm(folder, { recursive: true, force: true });
  return warnings;
}
