// The errors that the SQLite and Postgres journals share.
import { LonghaulError } from '../core/index.js';
import type { Holder } from './holder.js';

export const noStream = (id: string) =>
  new LonghaulError('journal_no_stream', `The journal has no stream ${id}. It may have been deleted.`);

export const conflict = (id: string, length: number, after: number) =>
  new LonghaulError('journal_conflict', `Stream ${id} has ${length} entries, not ${after}. Read it again.`);

export const leaseLost = (id: string) =>
  new LonghaulError('lease_lost', `Another writer has taken over conversation ${id}, so this one stopped.`);

export const busy = (id: string, { pid, host }: Holder) =>
  new LonghaulError(
    'conversation_busy',
    `Conversation ${id} is in use by process ${pid} on ${host}. Wait for it to finish, or stop it.`,
  );

export const closed = () => new LonghaulError('journal_closed', 'The journal is closed. Create another runtime.');

export const tooNew = (journal: string, version: number, known: number) =>
  new LonghaulError(
    'journal_too_new',
    `The journal ${journal} has format version ${version}, and this release reads up to ${known}. ` +
      'A newer Longhaul wrote it, and it has been left as it is. Upgrade Longhaul.',
  );
