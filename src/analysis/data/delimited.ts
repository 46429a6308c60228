// Reads CSV, TSV and similar files: detects the delimiter, and splits the rows as a stream.
import { parse } from 'csv-parse/sync';
import { codeOf, wholeNumber } from '../../core/index.js';
import { tableFromGrid } from './grid.js';
import { isComment } from './header.js';
import { MAX_ROW_CHARS, readWholeLines, type Source } from './source.js';
import { MB, type Table, unreadable } from './table.js';

/** The earlier delimiter wins a tie, because the later ones are more likely to occur inside a value. */
const DELIMITERS = ['\t', ';', ',', '|'];
const SNIFF_LINES = 100;

interface Split {
  rows: string[][];
  /** The text that is left over when the lines end inside quotes. */
  rest: string;
}

/**
 * This is several times faster than the CSV parser. It returns undefined if a quote does more than wrap a plain value.
 */
function splitFast(text: string, delimiter: string): Split | undefined {
  const rows = text.split('\n').map((line) => line.split(delimiter));
  rows.pop();
  for (const row of text.includes('"') ? rows : []) {
    for (let index = 0; index < row.length; index++) {
      const cell = row[index] ?? '';
      if (!cell.includes('"')) continue;
      if (cell[0] !== '"' || cell.indexOf('"', 1) !== cell.length - 1) return undefined;
      row[index] = cell.slice(1, -1);
    }
  }
  return { rows, rest: '' };
}

function parseQuoted(text: string, delimiter: string): Split {
  const [bytes, rows] = [Buffer.from(text), [] as string[][]];
  let end = 0;
  try {
    parse(bytes, {
      delimiter,
      record_delimiter: '\n',
      relax_quotes: true,
      relax_column_count: true,
      ltrim: delimiter !== ' ',
      on_record(row, info) {
        rows.push(row);
        end = info.bytes;
        return null;
      },
    });
    return { rows, rest: '' };
  } catch (error) {
    if (codeOf(error) !== 'CSV_QUOTE_NOT_CLOSED') throw error;
    return { rows, rest: bytes.toString('utf8', end) };
  }
}

/** `text` must consist of whole lines. */
function split(text: string, delimiter: string): Split {
  const { rows, rest } = splitFast(text, delimiter) ?? parseQuoted(text, delimiter);
  return { rows: delimiter === ' ' ? rows.map((row) => row.filter(Boolean)) : rows, rest };
}

/** Comment lines at the top of a file are free text, so an unclosed quote in them must not open a field. */
const withoutStrayQuotes = (text: string) =>
  text.replace(/#.*\n/gy, (line) => (line.split('"').length % 2 ? line : line.replaceAll('"', '')));

async function* readRows(source: Source, delimiter: string): AsyncGenerator<string[][]> {
  let [pending, tried, count] = ['', 0, 0];
  for await (const lines of readWholeLines(source)) {
    pending += count || pending ? lines : withoutStrayQuotes(lines);
    // While a quote is open, parse again only after the text has doubled. That keeps the total work linear.
    if (pending.length < 2 * tried) continue;
    const { rows, rest } = split(pending, delimiter);
    [pending, tried, count] = [rest, rest.length, count + rows.length];
    yield rows;
    if (tried > MAX_ROW_CHARS) break;
  }
  const { rows, rest } = tried > MAX_ROW_CHARS ? { rows: [], rest: pending } : split(pending, delimiter);
  yield rows;
  if (rest)
    throw unreadable(
      `A quote opens in row ${wholeNumber(count + rows.length + 1)} and never closes. Close or remove it.`,
    );
}

async function readFirstLines(source: Source): Promise<{ lines: string[]; declared: string | undefined }> {
  const lines: string[] = [];
  let [chars, declared] = [0, undefined as string | undefined];
  for await (const piece of readWholeLines(source)) {
    if (!chars) declared = /^"?sep=([^"\n])"?[,;\t]*\n/i.exec(piece)?.[1];
    chars += piece.length;
    for (const line of piece.split('\n'))
      if (lines.length < SNIFF_LINES && /[^\s,;]/.test(line) && !isComment(line)) lines.push(line);
    if (lines.length === SNIFF_LINES || chars > (lines.length > 2 ? MB / 4 : 4 * MB)) break;
  }
  return { lines, declared };
}

function scoreDelimiter(lines: string[], delimiter: string) {
  const { rows } = split(`${lines.join('\n')}\n`, delimiter);
  const counts = new Map<number, number>();
  for (const { length } of rows) if (length > 1) counts.set(length, (counts.get(length) ?? 0) + 1);
  const total = Math.max(rows.length, 1);
  // R writes a header that is one name short, which must not count against the delimiter.
  const [first = 0, second] = rows.map(({ length }) => length);
  const [width, most] = [...counts].sort((a, b) => b[1] - a[1])[0] ?? [0, 0];
  const even = (most + Number(first > 1 && first + 1 === width && second === width)) / total;
  const present = [...counts.values()].reduce((sum, count) => sum + count, 0) / total;
  const endsEvenly = rows.length > 2 && rows.slice(-2).every(({ length }) => length === width);
  return { delimiter, rows, even, present, isPlausible: first > 1 || present >= 0.5 || endsEvenly };
}

/**
 * The lines `weight`, `3,5` and `4,25` are one column of decimals, though they split like a file with R's row names.
 */
const isOneColumnOfDecimals = ([first = '', ...rest]: string[]) =>
  !first.includes(',') &&
  rest.every((line) => /^(?:-?[\d.]+(?:,\d+)?|NA)$/.test(line.trim())) &&
  !rest.every((line, index) => line.startsWith(`${index + 1},`));

/**
 * Returns null for a single column, and undefined for text that is not a table. `isNamedTable` is true when the file's
 * extension says that it is a table.
 */
function detectDelimiter(lines: string[], isNamedTable: boolean): string | null | undefined {
  const [best] = DELIMITERS.map((delimiter) => scoreDelimiter(lines, delimiter))
    .filter(({ even, isPlausible }) => (isNamedTable ? isPlausible : even >= 0.65))
    .sort((a, b) => b.even + b.present - (a.even + a.present));
  const isProse = !isNamedTable && (lines.length < 2 || lines.every((line) => /\w, \w+ \w+/.test(line)));
  if (best && (best.delimiter === '\t' || !isProse))
    return best.delimiter === ',' && lines.length > 1 && isOneColumnOfDecimals(lines) ? null : best.delimiter;
  const { even, rows } = scoreDelimiter(lines, ' ');
  const hasNumbers = rows.slice(1).every((row) => row.some((cell) => cell === 'NA' || !Number.isNaN(Number(cell))));
  const isSpaced = /^"[^"]*" "/.test(lines.at(-1) ?? '') || (even === 1 && hasNumbers && rows.length > 1);
  if (isSpaced && even >= 0.5) return ' ';
  return isNamedTable || (lines.length > 1 && lines.every((line) => !/\S\s+\S/.test(line))) ? null : undefined;
}

/** `named` is the format that the file's extension implies. Without it, text that is not a table gives undefined. */
export async function readDelimited(source: Source, named: 'csv' | 'tsv' | undefined): Promise<Table | undefined> {
  const { lines, declared } = await readFirstLines(source);
  const found = declared ?? detectDelimiter(lines, named !== undefined);
  if (found === undefined) return undefined;
  if (found) source.layout.delimiter = found;
  const format = found ? (found === '\t' ? 'tsv' : 'csv') : (named ?? 'tsv');
  return tableFromGrid(() => readRows(source, found ?? '\t'), format, source.layout);
}
