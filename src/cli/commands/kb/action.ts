// Runs the subcommands of `longhaul kb`, and prints their results.
import { columns, counted, findSecretValues, LonghaulError, printable, scrub } from '../../../core/index.js';
import { citationLine, findKnowledgeRoot, openKnowledge } from '../../../knowledge/base/index.js';
import { resolveFolder } from '../../../workspace/index.js';
import { EXIT } from '../../flags.js';
import { jsonLine, print, say } from '../../terminal/output.js';

interface Flags {
  json?: boolean;
}

const TO_START = 'Start one with: longhaul kb add PATH';

/** Newlines are escaped, so that a file's name cannot imitate a line of the result. */
const oneLine = (text: string) => text.replaceAll('\n', '\\n');

function show(result: object, lines: readonly string[], { json }: Flags, code = EXIT.succeeded): number {
  print(json ? jsonLine(result) : `${printable(lines.join('\n'))}\n`);
  return code;
}

export async function add(paths: string[], flags: Flags): Promise<number> {
  const result = await openKnowledge().add(paths);
  const { added, updated, unchanged, skipped } = result;
  for (const { reason } of skipped) say(`longhaul: Skipped: ${oneLine(reason)}`);
  if (added.length + updated.length + unchanged.length === 0)
    throw new LonghaulError(
      'no_source',
      `There is nothing to add in ${paths.join(', ')}. Hidden files, links and what git ignores are added only by name.`,
    );
  const counts = Object.entries(result).flatMap(([what, { length }]) => (length ? `${length} ${what}` : []));
  return show(result, [`Sources: ${counts.join(', ')}.`], flags);
}

export async function remove(paths: string[], flags: Flags): Promise<number> {
  const removed = await openKnowledge().remove(paths);
  return show({ removed }, [`Removed ${counted(removed.length, 'source')}.`], flags);
}

export async function search(query: string, flags: Flags & { limit?: number }): Promise<number> {
  const base = openKnowledge();
  if (!findKnowledgeRoot(resolveFolder('.')))
    throw new LonghaulError('no_knowledge', `This project has no knowledge base. ${TO_START}`);
  const found = await base.search(query, { limit: flags.limit });
  const embedder = process.env.LONGHAUL_EMBEDDING_MODEL?.trim();
  if (embedder) say(`longhaul: The query and any new passages go to ${embedder}, whose cost is in no bill or cap.`);
  found.degraded &&= scrub(found.degraded, findSecretValues(process.env));
  if (found.degraded) say(`longhaul: Only words were matched. ${found.degraded}`);
  const quoted = found.passages.map((passage) => `${citationLine(passage)}\n${passage.text.replace(/^(?=.)/gm, '  ')}`);
  return show(found, [quoted.join('\n\n') || 'Nothing matches.'], flags);
}

export async function status(flags: Flags & { exitCode?: boolean }): Promise<number> {
  const sources = await openKnowledge().status();
  const stale = sources.filter(({ freshness }) => freshness === 'changed' || freshness === 'missing').length;
  const rows = sources.map(({ source, hash, date, freshness, revised }) => [
    freshness,
    hash.slice(0, 12),
    date.slice(0, 10),
    `${oneLine(source)}${revised ? ' (revised)' : ''}`,
  ]);
  const remedy = stale ? ' Add the changed ones again, and remove the missing ones.' : '';
  const summary = `${counted(sources.length, 'source')}, ${stale} stale.${remedy}`;
  const lines = sources.length ? [...columns(rows), summary] : [`This project has no knowledge base. ${TO_START}`];
  return show({ sources, stale }, lines, flags, flags.exitCode && stale ? EXIT.failed : EXIT.succeeded);
}
