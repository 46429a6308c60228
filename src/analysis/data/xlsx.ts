// Reads Excel workbooks. They are loaded whole, not streamed.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { codeOf, messageOf } from '../../core/index.js';
import { tableFromGrid } from './grid.js';
import { readBytesUpTo, type Source } from './source.js';
import { MB, type Table, toCellText, unreadable } from './table.js';

const MAX_FILE_BYTES = 100 * MB;
const MAX_UNPACKED_BYTES = 400 * MB;
const MAX_HEAP_MB = 1024;
const MAX_CELLS = 20_000_000;

const tooLarge = () => unreadable('The workbook is too large to read whole. Save its sheets as CSV.');

/** Adds up the uncompressed sizes in the zip's directory. */
function unpackedSize(zip: Buffer): number {
  const end = zip.lastIndexOf('PK\x05\x06', undefined, 'latin1');
  if (end < 0 || end + 20 > zip.length) return 0;
  let total = 0;
  for (let at = zip.readUInt32LE(end + 16); at + 46 <= end && zip.readUInt32LE(at) === 0x02014b50; ) {
    total += zip.readUInt32LE(at + 24);
    at += 46 + zip.readUInt16LE(at + 28) + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
  return total;
}

async function readSheets(source: Source): Promise<{ sheet: string; data: unknown[][] }[]> {
  const bytes = await readBytesUpTo(source, MAX_FILE_BYTES);
  if (bytes.length > MAX_FILE_BYTES || unpackedSize(bytes) > MAX_UNPACKED_BYTES) throw tooLarge();
  const worker = new Worker(new URL('./xlsx-worker.mjs', import.meta.url), {
    workerData: bytes,
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  try {
    return (await once(worker, 'message', { signal: source.signal }))[0];
  } catch (error) {
    if (codeOf(error) === 'ERR_WORKER_OUT_OF_MEMORY') throw tooLarge();
    throw unreadable(`The workbook is damaged (${messageOf(error)}). Save it again.`);
  } finally {
    await worker.terminate();
  }
}

/** Returns a table for each sheet that is not empty. If all are empty, it returns the first. */
export async function readWorkbook(source: Source): Promise<Table[]> {
  const tables: Table[] = [];
  for (const { sheet, data } of await readSheets(source)) {
    if (data.length * (data[0]?.length ?? 0) > MAX_CELLS) throw tooLarge();
    const grid = function* () {
      for (let at = 0; at < data.length; at += 100) yield data.slice(at, at + 100).map((row) => row.map(toCellText));
    };
    const table = await tableFromGrid(grid, 'xlsx', { ...source.layout });
    // In a numeric cell the point is always a decimal point, whatever notation the text cells use.
    if (data.some((row) => row.some((cell) => typeof cell === 'number' && !Number.isInteger(cell))))
      table.notation.point = 'decimal';
    tables.push({ ...table, sheet });
  }
  const filled = tables.filter(({ columns }) => columns.length);
  return filled.length ? filled : tables.slice(0, 1);
}
