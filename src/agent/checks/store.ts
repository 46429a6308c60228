// The folder in which a conversation keeps its check's files. They may hold secrets, so they stay out of the journal.
import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hashOf } from '../../core/index.js';
import type { Turn } from '../turn.js';

export const checkFolderOf = (copiesFolder: string, conversation: string): string =>
  join(copiesFolder, `longhaul-check-${conversation.replace(/[^\w-]/g, '_')}`);

/** While a workspace's files are swapped, this file names the conversation that swapped them. */
export const swapMarkerPath = (checkFolder: string, root: string): string =>
  join(dirname(checkFolder), `longhaul-swap-${hashOf(root, 16)}`);

async function finishSwap(folder: string): Promise<string[]> {
  if (!existsSync(folder)) return [];
  const [{ swapBack }, { VersionStore }] = await Promise.all([import('./swap.js'), import('./versions.js')]);
  return swapBack(new VersionStore(folder), true);
}

/** Removes the folder once a turn is over. If a process died with the files swapped, they are swapped back first. */
export async function clearCheckFolder(folder: string): Promise<void> {
  await finishSwap(folder);
  await rm(folder, { recursive: true, force: true });
}

/** Swaps back the files that a dead process left swapped in this workspace, for any conversation. Returns warnings. */
export async function finishCrashedSwaps({
  check: { folder: checkFolder },
  workspace,
  conversation,
  services: { journal },
}: Pick<Turn, 'check' | 'workspace' | 'conversation' | 'services'>): Promise<string[]> {
  const warnings = await finishSwap(checkFolder);
  const marker = workspace && swapMarkerPath(checkFolder, workspace.root);
  const owner = marker && existsSync(marker) ? await readFile(marker, 'utf8').catch(() => '') : '';
  if (!marker || !owner || (owner !== conversation.info.id && (await journal.isLeased(owner)))) return warnings;
  warnings.push(...(await finishSwap(checkFolderOf(dirname(checkFolder), owner))));
  await rm(marker, { force: true });
  return warnings;
}
