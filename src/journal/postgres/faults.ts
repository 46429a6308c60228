// Decides which Postgres errors are transient, and explains the others to the user. No message here shows a password.
import { attempt, codeOf, field, LonghaulError, messageOf } from '../../core/index.js';

/** The URL without its user, password and parameters. Throws if it is no Postgres URL. */
export function postgresNameOf(given: string): string {
  const url = given.trim();
  // With a socket's folder as the `host` parameter, the host itself may be empty.
  const parsed = attempt(() => new URL(url.replace('@/', '@localhost/')));
  // An @ after the host means that a /, ? or # in the password has split the URL in the wrong place.
  const cut = parsed && [parsed.pathname, parsed.hash, ...parsed.searchParams.keys()].join().includes('@');
  if (parsed && !cut && /^postgres(ql)?:\/\//i.test(url)) return `postgres://${parsed.host}${parsed.pathname}`;
  throw new LonghaulError(
    'invalid_setting',
    "The journal's URL (LONGHAUL_DATABASE_URL) must have the form postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
      'with any / ? # or % in the password percent-encoded. For SQLite, leave it unset.',
  );
}

/**
 * Whether the server is starting, stopping or out of connections, or has rolled the statement back in favour of
 * another.
 */
export const isBusy = (error: unknown): boolean => /^(57P0[1235]|53300|40001|40P01)$/.test(codeOf(error) ?? '');

/**
 * Whether the connection failed. The driver gives its own connection errors no code, so those are matched by message.
 */
export const isDisconnected = (error: unknown): boolean =>
  /^(08...|ECONN\w+|EPIPE|ETIMEDOUT|E(HOST|NET)\w+|EAI_AGAIN|ENOTFOUND|ENOENT)$/.test(codeOf(error) ?? '') ||
  /^(Connection terminated|Query read timeout|timeout e|Client has encountered a connection)/.test(messageOf(error));

function remedyFor(error: unknown): string {
  const code = codeOf(error) ?? '';
  if (code === '53100') return 'Its disk is full. All that was recorded is intact: free some space, then continue.';
  if (code === '53300') return 'Raise its max_connections, or run fewer processes.';
  if (code === '3D000') return 'Create the database first, as with createdb.';
  if (code === '42501') return 'The user needs CREATE on the database, or to own the schema longhaul in it.';
  if (code.startsWith('28') || messageOf(error).startsWith('SASL')) return 'Check the user and the password.';
  return 'Check LONGHAUL_DATABASE_URL, and that the server is running. All that was recorded is intact.';
}

export function explainError(error: unknown, name: string): LonghaulError {
  if (error instanceof LonghaulError) return error;
  if (codeOf(error) === '23503')
    return new LonghaulError('journal_no_stream', 'The journal has no such stream. It may have been deleted.');
  // When every address of a host refuses, the error that gathers them has no message.
  const cause = messageOf(field(error, 'errors', 0) ?? error);
  return new LonghaulError(
    codeOf(error) === '53100' ? 'journal_full' : 'journal_unavailable',
    `Cannot use the journal ${name} (${cause}). ${remedyFor(error)}`,
  );
}
