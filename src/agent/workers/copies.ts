// Where isolated workers work. A copy lives only while its worker is unsettled; after that its patch is in the journal.
import { existsSync } from 'node:fs';
import { readdir, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { withoutSecrets } from '../../core/index.js';
import type { StreamInfo } from '../../journal/index.js';
import { discard, type Isolation } from '../../workspace/index.js';
import type { Host } from '../assemble.js';

const copiesOf = ({ copiesFolder }: Host, lead: StreamInfo): string =>
  join(copiesFolder, `longhaul-copies-${lead.id.replace(/[^\w-]/g, '_')}`);

export const copyOf = (host: Host, lead: StreamInfo, worker: string): Isolation => ({
  root: lead.folder ?? '',
  folder: join(copiesOf(host, lead), worker),
  env: withoutSecrets(host.env),
  hidden: host.hidden,
});

/** Removes the copies of the workers that `isSpare` picks. */
export async function sweepCopies(
  host: Host,
  lead: StreamInfo,
  isSpare: (worker: string) => Promise<boolean>,
): Promise<void> {
  const folder = copiesOf(host, lead);
  if (!existsSync(folder)) return;
  for (const worker of await readdir(folder)) if (await isSpare(worker)) await discard(copyOf(host, lead, worker));
  await rmdir(folder).catch(() => {});
}
