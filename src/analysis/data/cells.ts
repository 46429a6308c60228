// Reads single cells and the first rows of a table, with the same readers that the data profile uses.
import { counted, LonghaulError, nearest } from '../../core/index.js';
import { openFile, whyUnreadable } from './open.js';
import { type Row, type Table, toCellText, unreadable } from './table.js';
import { isMissing, type Notation, PLAIN, parseNumber } from './values.js';
import { listed, quoted } from './wording.js';

export interface CellAddress {
  /** A number counts data rows from 1. A string must be the value of `keyColumn` in exactly one row. */
  row?: number | string;
  /** The column's name. For a JSON object it is a key or a dotted path, and no `row` is needed. */
  column: string;
  /** The column in which to look for `row`. The default is the first column that has the value exactly once. */
  keyColumn?: string;
  sheet?: string;
}

export interface Cell {
  /** The cell's text, as the file spells it. */
  text: string;
  /** This is a number if the cell holds a finite number, null if the value is missing, and otherwise the text. */
  value: number | string | null;
  /** The number of the data row, counted from 1. */
  row: number;
}

interface Hit {
  cells: Row;
  row: number;
  count: number;
}

const noSuchCell = (message: string) => new LonghaulError('no_such_cell', message);

function parseCell(raw: string | undefined, row: number, notation: Notation): Cell {
  const text = raw?.trim() ?? '';
  const number = Number(parseNumber(text, notation)?.plain);
  return { text, row, value: isMissing(text) ? null : Number.isFinite(number) ? number : text };
}

async function openTable(path: string, sheet?: string): Promise<Table> {
  const tables = await openFile(path);
  if (!Array.isArray(tables))
    throw unreadable(`Its format is ${tables.format}, not CSV, TSV, xlsx, Parquet or JSON, so it has no cells.`);
  const table = tables.find((one) => sheet === undefined || (one.sheet ?? sheet) === sheet);
  if (table) return table;
  throw noSuchCell(`There is no sheet ${quoted(sheet ?? '')}, only ${listed(tables.map((one) => one.sheet ?? ''))}.`);
}

function columnIndex({ columns, unnamed }: Table, name: string): number {
  const index = name === '' && unnamed?.has(0) ? 0 : columns.indexOf(name.trim().normalize());
  if (index >= 0) return index;
  const hint = columns.length
    ? ` The nearest is ${quoted(nearest(name, columns) ?? '')}, of ${listed(columns, 20)}.`
    : '';
  throw noSuchCell(`There is no column ${quoted(name)}.${hint}`);
}

/** When no row number is given, the table must have exactly one row. */
async function findRowByNumber(table: Table, wanted: number | undefined): Promise<Hit> {
  let [count, only] = [0, undefined as Row | undefined];
  for await (const batch of table.batches()) {
    const cells = wanted === undefined ? undefined : batch[wanted - 1 - count];
    if (cells && wanted) return { cells, row: wanted, count: 1 };
    only ??= batch[0];
    count += batch.length;
  }
  if (only && count === 1 && wanted === undefined) return { cells: only, row: 1, count };
  const problem = wanted === undefined ? 'Say which row' : `There is no row ${wanted}`;
  throw noSuchCell(`${problem}: the table has ${counted(count, 'data row')}, numbered from 1.`);
}

async function findRowByKey(table: Table, key: string, keyColumn: string | undefined): Promise<Hit> {
  const hits = new Map<number, Hit>();
  const wanted = key.trim().normalize();
  let row = 0;
  for await (const batch of table.batches()) {
    for (const cells of batch) {
      row++;
      cells.forEach((cell, column) => {
        if (cell?.trim().normalize() === wanted)
          hits.set(column, { cells, row, count: (hits.get(column)?.count ?? 0) + 1 });
      });
    }
  }
  const only = keyColumn === undefined ? undefined : columnIndex(table, keyColumn);
  const found = [...hits].filter(([column]) => column === (only ?? column)).sort((a, b) => a[0] - b[0]);
  const [, hit] = found.find(([, { count }]) => count === 1) ?? found[0] ?? [];
  if (hit?.count === 1) return hit;
  const where = keyColumn === undefined ? '' : ` in column ${quoted(keyColumn)}`;
  if (!hit) throw noSuchCell(`No row has ${quoted(key)}${where}.`);
  throw noSuchCell(`${counted(hit.count, 'row')} have ${quoted(key)}${where}. Give the number of the data row.`);
}

async function valueInDocument(document: unknown, path: string): Promise<Cell | undefined> {
  const { flatten } = await import('./json.js');
  const wanted = path.replace(/\[(\d+)\]/g, '.$1');
  let cell: Cell | undefined;
  flatten(document, true, (name, value) => {
    if (name === path || name === wanted) cell = parseCell(toCellText(value), 1, PLAIN);
  });
  return cell;
}

/** Throws `no_such_cell` or `unreadable_data`, with a message that is fit to show to a model. */
export async function readCell(path: string, { row, column, keyColumn, sheet }: CellAddress): Promise<Cell> {
  try {
    const table = await openTable(path, sheet);
    const byPath = table.document !== undefined && (await valueInDocument(table.document, column));
    if (byPath && row === undefined) return byPath;
    const hit = await (typeof row === 'string' ? findRowByKey(table, row, keyColumn) : findRowByNumber(table, row));
    if (byPath && hit.row === 1 && !table.columns.includes(column)) return byPath;
    return parseCell(hit.cells[columnIndex(table, column)], hit.row, table.notation);
  } catch (error) {
    throw error instanceof LonghaulError ? error : unreadable(whyUnreadable(error));
  }
}

/** Reads the first sheet if the file is a workbook. Returns undefined if the file is not a readable table. */
export async function readFirstRows(
  path: string,
  limit: number,
): Promise<{ columns: string[]; rows: string[][]; more: boolean } | undefined> {
  try {
    const table = await openTable(path);
    let rows: Row[] = [];
    for await (const batch of table.batches()) {
      rows = rows.concat(batch);
      if (rows.length > limit) break;
    }
    const { columns } = table;
    const shown = rows.slice(0, limit).map((row) => columns.map((_, index) => row[index]?.trim() ?? ''));
    return columns.length ? { columns, rows: shown, more: rows.length > limit } : undefined;
  } catch {
    return undefined;
  }
}
