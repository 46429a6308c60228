// Reads Parquet, one row group at a time.
import { type AsyncBuffer, asyncBufferFromFile, parquetScan, parquetSchema, type SchemaElement } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import type { ColumnProfile } from './profile.js';
import { readBytesUpTo, type Source } from './source.js';
import { MAX_COLUMNS, MB, type Row, type Table, toCellText, tooWide, unreadable } from './table.js';
import { PLAIN } from './values.js';

const MAX_GZIPPED_BYTES = 256 * MB;
const MAX_GROUP_CELLS = 50_000_000;
const SCAN_CELLS = 1_000_000;
const BATCH_CELLS = 20_000;

async function openBuffer(source: Source): Promise<AsyncBuffer> {
  if (!source.layout.gzip) return asyncBufferFromFile(source.path);
  const bytes = await readBytesUpTo(source, MAX_GZIPPED_BYTES);
  if (bytes.length > MAX_GZIPPED_BYTES)
    throw unreadable(`Gzipped Parquet is read only up to ${MAX_GZIPPED_BYTES / MB} MB. Unpack it.`);
  return { byteLength: bytes.length, slice: (start, end) => new Uint8Array(bytes.subarray(start, end)).buffer };
}

function columnType({ type, logical_type, converted_type }: SchemaElement): ColumnProfile['type'] | undefined {
  const meaning = logical_type?.type ?? converted_type ?? '';
  if (/^(?:DATE|TIMESTAMP)/.test(meaning) || type === 'INT96') return 'date';
  if (/^(?:DECIMAL|FLOAT16)/.test(meaning) || type === 'FLOAT' || type === 'DOUBLE') return 'number';
  if (type === 'BOOLEAN') return 'boolean';
  return type === 'INT32' || type === 'INT64' ? 'integer' : undefined;
}

export async function readParquet(source: Source): Promise<Table> {
  const file = await openBuffer(source);
  const scan = await parquetScan({ file, compressors });
  const { metadata } = scan;
  const fields = parquetSchema(metadata).children.map(({ element }) => element);
  if (fields.length > MAX_COLUMNS) throw tooWide();
  const columns = fields.map(({ name }) => name);
  return {
    format: 'parquet',
    columns,
    types: fields.map(columnType),
    notation: PLAIN,
    layout: source.layout,
    warnings: [],
    async *runs() {
      for (const range of scan.ranges) {
        // A scan keeps every column that it has read in memory, so each scan is given only a few columns.
        const share = Math.ceil(SCAN_CELLS / (range.rowEnd - range.rowStart));
        let part = scan;
        for (const [column, name] of columns.entries()) {
          source.signal?.throwIfAborted();
          if (column % share === 0)
            part = await parquetScan({
              file,
              compressors,
              metadata,
              columns: columns.slice(column, column + share),
              ...range,
            });
          const values = await part.readColumn({ column: name, ...range });
          for (let at = 0; at < values.length; at += BATCH_CELLS)
            yield { column, cells: Array.from<unknown, string>(values.slice(at, at + BATCH_CELLS), toCellText) };
        }
      }
    },
    async *batches() {
      const step = Math.ceil(BATCH_CELLS / columns.length);
      for (const range of scan.ranges) {
        const count = range.rowEnd - range.rowStart;
        if (count * columns.length > MAX_GROUP_CELLS)
          throw unreadable('A row group is too large to read by rows. Write the file with smaller row groups.');
        const values = await Promise.all(columns.map((column) => scan.readColumn({ column, ...range })));
        const rowAt = (index: number): Row => values.map((column) => toCellText(column[index]));
        for (let at = 0; at < count; at += step)
          yield Array.from({ length: Math.min(step, count - at) }, (_, index) => rowAt(at + index));
      }
    },
  };
}
