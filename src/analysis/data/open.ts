// Chooses the reader for a file. Each reader is loaded when a file first needs it.
import { stat } from 'node:fs/promises';
import { codeOf, LonghaulError, messageOf } from '../../core/index.js';
import { extensionOf, type Named, namedFormat } from './formats.js';
import { isText, openSource, type Source, textUpTo } from './source.js';
import { type Table, unreadable } from './table.js';

const TABLE_FORMATS = new Map(
  Object.entries({
    csv: 'csv',
    tsv: 'tsv',
    tab: 'tsv',
    json: 'json',
    jsonl: 'jsonl',
    ndjson: 'jsonl',
    xlsx: 'xlsx',
    xlsm: 'xlsx',
    parquet: 'parquet',
  } as const),
);

type Promised = ReturnType<typeof TABLE_FORMATS.get>;

/** These are the contents that a file often has when its data was never downloaded, each with advice. */
const STAND_INS = [
  [/^version https:\/\/git-lfs\./, 'It is a Git LFS pointer, not the data. Run: git lfs pull'],
  [/^\s*<(?:!doctype html|html)\b/i, 'It is a web page, as a failed download leaves. Download it again.'],
] as const;

/** Returns the format that a file's extension implies. */
export const formatByName = (path: string): string =>
  TABLE_FORMATS.get(extensionOf(path)) ?? namedFormat(extensionOf(path), Buffer.alloc(0))?.format ?? 'unknown';

/**
 * Returns the file's tables, or just its format if Longhaul cannot read it. The content outranks a table's extension.
 */
export async function openFile(path: string, signal?: AbortSignal): Promise<Table[] | Named> {
  // Opening a pipe would wait for ever.
  if (!(await stat(path)).isFile()) throw unreadable('It is not a regular file.');
  const source = await openSource(path, signal);
  if (!source.head.length) throw unreadable('It is empty.');
  const extension = extensionOf(path);
  const named = namedFormat(extension, source.head);
  if (named) return named;

  const promised = TABLE_FORMATS.get(extension);
  const start = source.head.toString('latin1', 0, 4);
  if (start === 'PK\x03\x04') {
    if (!promised && extension !== 'xls') return { format: 'archive' };
    return (await import('./xlsx.js')).readWorkbook(source);
  }
  // Parquet starts with PAR1, but so does a text file that starts with the gene of that name.
  if (start === 'PAR1' && (promised === 'parquet' || !isText(source)))
    return [await (await import('./parquet.js')).readParquet(source)];
  const standIn = promised && STAND_INS.find(([mark]) => mark.test(source.head.toString()));
  if (standIn) throw unreadable(standIn[1]);
  if (promised && (promised === 'parquet' || !isText(source)))
    throw unreadable(`Its content is not ${promised}. Export it again, or give it the extension of its format.`);
  if (!isText(source)) return { format: 'binary' };

  const table = await readText(source, promised);
  return table ? [{ ...table, textWarnings: source.warnings }] : { format: 'text' };
}

/** Returns undefined for text that is not a table. */
async function readText(source: Source, promised: Exclude<Promised, 'parquet'>): Promise<Table | undefined> {
  const start = await textUpTo(source, 0);
  const isArray = /^\s*\[\s*\{/.test(start);
  if (promised === 'jsonl' && !isArray) return (await import('./json.js')).readJsonLines(source);
  if (promised === 'json' || promised === 'jsonl' || (!promised && /^\s*(?:\[\s*)?\{\s*"/.test(start)))
    return (await import('./json.js')).readJson(source);
  const { readDelimited } = await import('./delimited.js');
  const table = await readDelimited(source, promised === 'xlsx' ? undefined : promised);
  if (!table && promised) throw unreadable('Its content is not a workbook. Export it again.');
  return table;
}

const CAUSES = new Map([
  ['ENOENT', 'It does not exist, or is a link to something that does not.'],
  ['ELOOP', 'It is a link that leads back to itself.'],
  ['EACCES', 'Permission to read it is denied.'],
  ['Z_BUF_ERROR', 'The gzip stream ends early. Copy or download it again.'],
  ['Z_DATA_ERROR', 'The gzip stream is damaged. Copy or download it again.'],
]);

/** Explains why a file could not be read, without naming its path. */
export function whyUnreadable(error: unknown): string {
  if (error instanceof LonghaulError) return error.message;
  if (error instanceof RangeError && /call stack|maxDepth/.test(error.message)) return 'It is nested too deeply.';
  return CAUSES.get(codeOf(error) ?? '') ?? `It may be damaged (${codeOf(error) ?? messageOf(error)}).`;
}
