// What every reader gives, so that the profile, a pinned value and the report all see the same rows.
import { LonghaulError, whole } from '../../core/index.js';
import type { ColumnProfile, Layout } from './profile.js';
import type { Notation } from './values.js';

/** Cells as text. A row may be shorter than the table. */
export type Row = (string | undefined)[];

export interface Table {
  format: string;
  sheet?: string;
  /** Unique. Records may add to them as they are read. */
  columns: string[];
  /** The columns that the file gives no name. */
  unnamed?: ReadonlySet<number>;
  /** Where the format states them. */
  types?: (ColumnProfile['type'] | undefined)[];
  notation: Notation;
  /** This and `warnings` are complete once all rows are read. */
  layout: Layout;
  /** What is wrong with the file's encoding. It is complete once the rows have been read. */
  textWarnings?: Set<string>;
  warnings: string[];
  /** The whole of a JSON file that is an object. */
  document?: unknown;
  /** The data rows, a few at a time. Nothing is open until this is iterated, or after. */
  batches(): AsyncIterable<Row[]> | Iterable<Row[]>;
  /** For a format that stores columns: runs of one column's cells, which take far less memory than rows. */
  runs?(): AsyncIterable<{ column: number; cells: Row }>;
}

export const MAX_COLUMNS = 200_000;
export const MB = 2 ** 20;

export const unreadable = (message: string): LonghaulError => new LonghaulError('unreadable_data', message);

export const tooWide = (limit = MAX_COLUMNS): LonghaulError =>
  unreadable(`It has more than ${whole(limit)} columns. Open it with a script.`);

/** A value of a typed format, as a text file would spell it. */
export function cellOf(value: unknown): string {
  if (typeof value === 'string') return value;
  if (value === null || value === undefined) return '';
  if (typeof value === 'number' || typeof value === 'boolean' || typeof value === 'bigint') return String(value);
  if (value instanceof Date) return (value.toJSON() ?? '').replace(/T00:00:00\.000Z$|(\.000)?Z$/, '');
  if (value instanceof Uint8Array) return `(${value.length} bytes)`;
  return JSON.stringify(value, (_key, inner: unknown) => (typeof inner === 'bigint' ? String(inner) : inner));
}
