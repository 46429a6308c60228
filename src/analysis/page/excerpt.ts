// Reads the part of a table that the report shows: its first rows and columns, and every cell that a finding cites.
import { field } from '../../core/index.js';
import { readCell, readFirstRows } from '../data/index.js';
import type { Evidence } from '../synthesis/index.js';

const FIRST_ROWS = 8;
/** A table this short is shown whole. */
const FEW_ROWS = 15;
const FIRST_COLUMNS = 9;
/** At most this many cells are read to reach a cited row. A row further down is shown with only its cited cells. */
const MAX_CELLS_READ = 2_000_000;

export interface Excerpt {
  columns: string[];
  /** `number` counts data rows from 1. */
  rows: { number: number; cells: string[] }[];
  moreRows: boolean;
  moreColumns: number;
  /** The position of each piece of evidence, as a row's `number` and an index into `columns`. */
  places: Map<Evidence, { row: number; column: number }>;
}

export async function readExcerpt(path: string, evidence: readonly Evidence[]): Promise<Excerpt | undefined> {
  const head = await readFirstRows(path, FEW_ROWS);
  if (!head) return undefined;
  const cited: { one: Evidence; row: number; column: number }[] = [];
  // Only a workbook's first sheet is shown.
  for (const one of evidence.filter((each) => field(each, 'sheet') === undefined)) {
    const cell = await readCell(path, one).catch(() => undefined);
    const column = one.column === '' ? 0 : head.columns.indexOf(one.column.trim().normalize());
    if (cell && column >= 0) cited.push({ one, row: cell.row, column });
  }
  const deepest = Math.max(
    0,
    ...cited.map(({ row }) => row).filter((row) => row * head.columns.length <= MAX_CELLS_READ),
  );
  const { rows } = (deepest > FEW_ROWS && (await readFirstRows(path, deepest))) || head;

  const first = head.rows.slice(0, head.more ? FIRST_ROWS : FEW_ROWS).map((_, index) => index + 1);
  const numbers = [...new Set([...first, ...cited.map(({ row }) => row)])].sort((a, b) => a - b);
  const kept = [...head.columns.keys()].filter(
    (index) => index < FIRST_COLUMNS || cited.some(({ column }) => column === index),
  );
  const cellAt = (row: number, column: number) =>
    rows[row - 1]?.[column] ?? cited.find((place) => place.row === row && place.column === column)?.one.cell ?? '…';
  return {
    columns: kept.map((index) => head.columns[index] ?? ''),
    rows: numbers.map((number) => ({ number, cells: kept.map((column) => cellAt(number, column)) })),
    moreRows: head.more,
    moreColumns: head.columns.length - kept.length,
    places: new Map(cited.map(({ one, row, column }) => [one, { row, column: kept.indexOf(column) }])),
  };
}
