// Manages the copies of the workspace in which isolated workers work. A copy exists only until its worker settles.
// After that, the worker's patch is in the journal.
import { existsSync } from 'node:fs';
import { readdir, rmdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Services } from '../agent/index.js';
import { withoutSecrets } from '../core/index.js';
import type { StreamInfo } from '../journal/index.js';
import {
  discard,
  type Isolation,
  isInside,
  listBorrowedPaths,
  removeFolder,
  type WorkspaceOptions,
} from '../workspace/index.js';

const leadFolder = ({ copiesFolder }: Services, lead: StreamInfo, kind: 'copies' | 'kept'): string =>
  join(copiesFolder, `longhaul-${kind}-${lead.id.replace(/[^\w-]/g, '_')}`);

/** The folder that keeps a worker's git-ignored files after its copy is removed, since its patch leaves them out. */
export const keptFolderOf = (services: Services, lead: StreamInfo, worker: string): string =>
  join(leadFolder(services, lead, 'kept'), worker);

export const removeKeptFiles = (services: Services, lead: StreamInfo): Promise<void> =>
  removeFolder(leadFolder(services, lead, 'kept'));

export const copyOf = (services: Services, lead: StreamInfo, worker: string): Isolation => ({
  root: lead.folder ?? '',
  folder: join(leadFolder(services, lead, 'copies'), worker),
  env: withoutSecrets(services.env),
  hidden: services.hidden,
});

/** Returns the lead's workspace options, with their paths moved to `root` in the copy. */
export async function workspaceInCopy(
  copy: Isolation,
  root: string,
  workspace: WorkspaceOptions,
): Promise<WorkspaceOptions> {
  const guarded = (workspace.readOnly ?? []).map((path) =>
    isInside(workspace.root, path) ? join(root, relative(workspace.root, path)) : path,
  );
  return {
    ...workspace,
    root,
    readOnly: [...guarded, ...(await listBorrowedPaths(copy))].filter((path) => existsSync(path)),
  };
}

/** Removes the copies of the workers that `isSpare` picks. */
export async function sweepCopies(
  services: Services,
  lead: StreamInfo,
  shouldRemove: (worker: string) => Promise<boolean>,
): Promise<void> {
  const folder = leadFolder(services, lead, 'copies');
  if (!existsSync(folder)) return;
  for (const worker of await readdir(folder))
    if (await shouldRemove(worker)) await discard(copyOf(services, lead, worker));
  await rmdir(folder).catch(() => {});
}
