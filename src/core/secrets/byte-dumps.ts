// Reads back the bytes that `xxd`, `od`, `hexdump` and `cat -A` spell out, so that secrets can be found in them.

export type Span = [from: number, to: number];

/** One byte of a dump. */
interface Cell {
  byte: number;
  /** Where the dump shows the byte. There are two spans if it shows both a number and a column of text. */
  places: Span[];
}

interface Row {
  cells: Cell[];
  /** The offset in the dumped file at which this row starts. */
  offset?: string | undefined;
}

/** A decoded byte takes hundreds of bytes of memory, so a dump is searched this many at a time. */
const BATCH_BYTES = 4096;
/** A longer secret is found in parts, as one that was cut in two is. */
const OVERLAP_BYTES = 512;

const PAIR = String.raw`[\da-f]{2}`;
/** Groups of bytes with one space between them. `hexdump -C` puts two in the middle of a line. */
const GROUPS = String.raw`(?:${PAIR}){1,8}(?: (?:${PAIR}){1,8}| {2}${PAIR}(?= ${PAIR} | {2,200}\|)){0,63}`;
/** Matches an offset, the bytes and an optional text column. With `-c` too, `od` puts two spaces between all bytes. */
const HEX_LINE = new RegExp(
  String.raw`^(?:([\da-f]{6,8})(:?) {1,2}| {1,9})(${PAIR}(?: {2}${PAIR}){1,63}(?=$)|${GROUPS})(?: {2,200}(\S.{0,257})| *)$`,
  'gim',
);
/** Matches the output of `xxd -p` for a text file. A list of hashes seldom matches. */
const BARE_HEX_LINE =
  /^(?=.)(?:[89ab][\da-f]){0,2}(?:[2-7][\da-f]|0[09ad]|[c-f][\da-f](?:[89ab][\da-f]){0,3}){0,256}$/gm;
/** `od -c` gives each byte four columns. */
const CHARACTER_LINE =
  /^(([\da-f]{6,8})| {7}|)((?: {3}.| {2}(?:\\.|ht|nl|cr|sp|\*\*)| [0-7]{3}| [a-z]{2}[a-z\d]){1,64})$/gm;
/** Matches the escapes that `cat -A`, or a language that prints a string, writes for bytes inside a value. */
const HIDDEN_BYTE = /\^@|M-\S ?M-|M-[`-~]|\\(?:x00|u0000|000|x[c-f][\da-f]|3[0-7]{2})/;
const ESCAPE = /M-\^?.|\^[@IM]|\\(?:x[\da-f]{2}|u0000|[0-3][0-7]{2}|[nrt])|./g;
const NAMED_BYTES = new Map(
  Object.entries({
    '\\0': 0,
    nul: 0,
    '\\t': 9,
    ht: 9,
    '\\n': 10,
    nl: 10,
    '\\r': 13,
    cr: 13,
    sp: 32,
    '': 32,
    '**': 128,
  }),
);

function parseByte(written: string): number {
  if (written.length === 1) return written.charCodeAt(0);
  if (written.startsWith('M-')) return 128 + parseByte(written.slice(2));
  if (written.startsWith('^')) return written.charCodeAt(1) ^ 64;
  if (/^\\[xu]/.test(written)) return Number.parseInt(written.slice(2), 16);
  if (/^\\?\d{3}$/.test(written)) return Number.parseInt(written.slice(-3), 8);
  return NAMED_BYTES.get(written) ?? 1;
}

const parseCells = (text: string, at: number, form: RegExp, read: (written: string) => number): Cell[] =>
  [...text.matchAll(form)].map(({ 0: written, index }) => ({
    byte: read(written),
    places: [[at + index, at + index + written.length]],
  }));

const parseHexCells = (text: string, at: number) => parseCells(text, at, /\w\w/g, (pair) => Number.parseInt(pair, 16));

function parseHexRow({ 0: line, 1: offset, 2: colon, 3: hex = '', 4: column, index }: RegExpExecArray): Row {
  const cells = parseHexCells(hex, index + line.indexOf(hex, offset?.length));
  if (column) {
    const from = index + line.length - column.length + (colon ? 0 : 1);
    // A column of text that starts with spaces seems shorter than it is.
    const start = colon ? Math.min(from, index + line.length - cells.length) : from;
    for (const [at, { places }] of cells.entries()) places.push([start + at, start + at + 1]);
  }
  // `hexdump` and `od -x` print pairs of bytes with the second one first.
  const isSwapped = !colon && /^\w{4}( |$)/.test(hex);
  return { offset, cells: isSwapped ? cells.map((cell, at) => cells[at ^ 1] ?? cell) : cells };
}

function parseCharacterRow({ 1: margin = '', 2: offset, 3: columns = '', index }: RegExpExecArray): Row {
  return { offset, cells: parseCells(columns, index + margin.length, /.{4}/g, (each) => parseByte(each.trim())) };
}

/** A long line is split into several rows, so that no row outgrows a batch. */
function* escapedRows(text: string): Generator<Row> {
  if (!HIDDEN_BYTE.test(text)) return;
  for (const { 0: line, index: start } of text.matchAll(/.+/g)) {
    if (!HIDDEN_BYTE.test(line)) continue;
    let cells: Cell[] = [];
    for (const { 0: written, index } of line.matchAll(ESCAPE)) {
      cells.push({ byte: parseByte(written), places: [[start + index, start + index + written.length]] });
      if (cells.length < OVERLAP_BYTES) continue;
      yield { cells };
      cells = [];
    }
    yield { cells: [...cells, { byte: 10, places: [] }] };
  }
}

function* matchingRows(text: string, form: RegExp, parse: (match: RegExpExecArray) => Row): Generator<Row> {
  for (const match of text.matchAll(form)) yield parse(match);
}

/** Each batch starts with the end of the one before, so that a secret which lies across the cut is whole in it. */
function* inBatches(rows: Iterable<Row>): Generator<Row[]> {
  let [batch, bytes]: [Row[], number] = [[], 0];
  for (const row of rows) {
    if (bytes >= BATCH_BYTES) {
      yield batch;
      bytes = 0;
      batch = batch.slice(batch.findLastIndex(({ cells }) => (bytes += cells.length) >= OVERLAP_BYTES));
    }
    batch.push(row);
    bytes += row.cells.length;
  }
  if (batch.length) yield batch;
}

/** Whether lines are missing between two rows, as after `grep`. An offset may be in hexadecimal or in octal. */
const isGap = (before: Row, { offset }: Row) =>
  offset !== undefined &&
  ![16, 8].some(
    (radix) => Number.parseInt(offset, radix) - Number.parseInt(before.offset ?? '', radix) === before.cells.length,
  );

/** Decodes the rows to text, and gives the cells behind each character. `…` marks where bytes may be missing. */
function decodeRows(rows: Row[]): { text: string; sources: { row: Row; cells: Cell[] }[] } {
  let text = '';
  const sources: { row: Row; cells: Cell[] }[] = [];
  const add = (char: string, row: Row, cells: Cell[]) => {
    text += char;
    sources.push({ row, cells });
  };
  let last = 0;
  for (const [at, row] of rows.entries()) {
    const before = rows[at - 1];
    if (!before || isGap(before, row)) add('…', row, []);
    for (const cell of row.cells) {
      // The zeros of UTF-16 and the later bytes of a character in UTF-8 add no character of their own.
      const continues = cell.byte === 0 || (last >= 128 && cell.byte >= 128 && cell.byte < 192);
      if (!continues) add(cell.byte < 128 ? String.fromCharCode(cell.byte) : '\uFFFD', row, [cell]);
      else if (sources.at(-1)?.row === row) sources.at(-1)?.cells.push(cell);
      last = cell.byte;
    }
  }
  return { text: `${text}…`, sources };
}

function spansInRows(rows: Row[], find: (text: string) => Span[]): Span[] {
  const { text, sources } = decodeRows(rows);
  return find(text).flatMap(([from, to]) => {
    // A secret takes one span in each column of each row that it touches.
    const columnsByRow = new Map<Row, Span[]>();
    for (const { row, cells } of sources.slice(from, to)) {
      const columns = columnsByRow.get(row) ?? [];
      columnsByRow.set(row, columns);
      for (const [column, [start, end]] of cells.flatMap(({ places }) => [...places.entries()])) {
        const [first, last] = columns[column] ?? [start, end];
        columns[column] = [Math.min(first, start), Math.max(last, end)];
      }
    }
    return [...columnsByRow.values()].flat();
  });
}

/** Decodes the dumps in `text`, runs `find` on the result, and returns the spans of `text` that show those bytes. */
export function spansInDumps(text: string, find: (text: string) => Span[]): Span[] {
  const found: Span[][] = [];
  for (const rows of [
    matchingRows(text, HEX_LINE, parseHexRow),
    matchingRows(text, BARE_HEX_LINE, ({ 0: line, index }) => ({ cells: parseHexCells(line, index) })),
    matchingRows(text, CHARACTER_LINE, parseCharacterRow),
    escapedRows(text),
  ])
    for (const batch of inBatches(rows)) found.push(spansInRows(batch, find));
  return found.flat();
}
