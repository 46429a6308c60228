// Where isolated workers work. A copy lives only while its worker is unsettled; after that its patch is in the journal.
import { existsSync } from 'node:fs';
import { readdir, rmdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import type { Services } from '../agent/index.js';
import { withoutSecrets } from '../core/index.js';
import type { StreamInfo } from '../journal/index.js';
import {
  borrowedBy,
  discard,
  type Isolation,
  isInside,
  removeFolder,
  type WorkspaceOptions,
} from '../workspace/index.js';

const folderOf = ({ copiesFolder }: Services, lead: StreamInfo, kind: 'copies' | 'kept'): string =>
  join(copiesFolder, `longhaul-${kind}-${lead.id.replace(/[^\w-]/g, '_')}`);

/** Where the ignored files that a worker's patch does not hold outlast its copy. */
export const keptFolderOf = (services: Services, lead: StreamInfo, worker: string): string =>
  join(folderOf(services, lead, 'kept'), worker);

export const removeKeptFiles = (services: Services, lead: StreamInfo): Promise<void> =>
  removeFolder(folderOf(services, lead, 'kept'));

export const copyOf = (services: Services, lead: StreamInfo, worker: string): Isolation => ({
  root: lead.folder ?? '',
  folder: join(folderOf(services, lead, 'copies'), worker),
  env: withoutSecrets(services.env),
  hidden: services.hidden,
});

/** The lead's workspace, moved to `root` in the copy. */
export async function workspaceIn(
  copy: Isolation,
  root: string,
  workspace: WorkspaceOptions,
): Promise<WorkspaceOptions> {
  const guarded = (workspace.readOnly ?? []).map((path) =>
    isInside(workspace.root, path) ? join(root, relative(workspace.root, path)) : path,
  );
  return { ...workspace, root, readOnly: [...guarded, ...(await borrowedBy(copy))].filter((path) => existsSync(path)) };
}

/** Removes the copies of the workers that `isSpare` picks. */
export async function sweepCopies(
  services: Services,
  lead: StreamInfo,
  isSpare: (worker: string) => Promise<boolean>,
): Promise<void> {
  const folder = folderOf(services, lead, 'copies');
  if (!existsSync(folder)) return;
  for (const worker of await readdir(folder)) if (await isSpare(worker)) await discard(copyOf(services, lead, worker));
  await rmdir(folder).catch(() => {});
}
