// Reads JSON and JSON Lines, in the shapes that pandas, R and web services give to tables.
import { type ParseError, parse as parseLeniently } from 'jsonc-parser';
import { getManyValues, isMany, none } from 'stream-chain/defs.js';
import { Assembler } from 'stream-json/core/assembler.js';
import { jsonParser } from 'stream-json/core/parser.js';
import { counted, isRecord, wholeNumber } from '../../core/index.js';
import { tableFromGrid } from './grid.js';
import { MAX_ROW_CHARS, readTextPieces, readTextUpTo, readWholeLines, type Source } from './source.js';
import { MB, type Row, type Table, toCellText, tooWide, unreadable } from './table.js';
import { isMissing, PLAIN } from './values.js';

type Records = () => AsyncIterable<unknown[]> | Iterable<unknown[]>;

interface Items {
  items: unknown[];
  key?: string;
  warning?: string;
}

/** An array longer than this is streamed, and must then be strict JSON. */
const MAX_WHOLE_ARRAY_CHARS = 8 * MB;
const MAX_OBJECT_CHARS = 64 * MB;
const MAX_KEYS = 50_000;
const MAX_DEPTH = 8;

/**
 * Accepts more than strict JSON, because Python writes NaN and Infinity, and people leave comments and trailing commas.
 */
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    const strict = text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?Infinity|NaN|^```.*/gm, (token) =>
      token.startsWith('"') ? token : token.startsWith('`') ? '' : `"${token}"`,
    );
    const errors: ParseError[] = [];
    const value: unknown = parseLeniently(strict, errors, { allowTrailingComma: true });
    if (!errors[0]) return value;
    const line = strict.slice(0, errors[0].offset).split('\n').length;
    throw unreadable(`It is not valid JSON at line ${wholeNumber(line)}. Mend it or export it again.`);
  }
}

/** Calls `put` with each value and its dotted path. */
export function flatten(value: unknown, intoArrays: boolean, put: (path: string, value: unknown) => void): void {
  const visit = (inner: unknown, path: string, depth: number) => {
    const opens = depth < MAX_DEPTH && (isRecord(inner) || (intoArrays && Array.isArray(inner)));
    if (!opens) return put(depth ? path : 'value', inner);
    for (const [key, child] of Object.entries(inner)) visit(child, depth ? `${path}.${key}` : key, depth + 1);
  };
  visit(value, '', 0);
}

function tableFromRecords(records: Records, format: string, { layout }: Source, warnings: string[] = []): Table {
  const columns: string[] = [];
  const places = new Map<string, number>();
  const toRow = (record: unknown) => {
    const row: Row = [];
    flatten(record, false, (name, value) => {
      let place = places.get(name);
      if (place === undefined) {
        if (columns.length === MAX_KEYS) throw tooWide(MAX_KEYS);
        place = columns.push(name) - 1;
        places.set(name, place);
      }
      row[place] = toCellText(value);
    });
    return row;
  };
  async function* batches() {
    for await (const batch of records())
      for (let start = 0; start < batch.length; start += 100) yield batch.slice(start, start + 100).map(toRow);
  }
  return { format, columns, notation: PLAIN, layout, warnings, batches };
}

async function tableFromItems(items: Records, source: Source): Promise<Table> {
  let first: unknown;
  for await (const batch of items()) {
    [first] = batch;
    if (batch.length) break;
  }
  if (!Array.isArray(first)) return tableFromRecords(items, 'json', source);
  async function* grid() {
    for await (const batch of items()) yield batch.map((item) => [item].flat().map(toCellText));
  }
  return { ...(await tableFromGrid(grid, 'json', source.layout)), notation: PLAIN };
}

async function* streamedItems(source: Source): AsyncGenerator<unknown[]> {
  const tokenize = jsonParser({ streamValues: false, maxPackedLength: MAX_ROW_CHARS });
  const assembler = new Assembler<unknown[]>();
  let [items, sinceItem] = [undefined as unknown[] | undefined, 0];
  const take = (text: string | typeof none) => {
    const tokens = tokenize(text as string);
    for (const token of isMany(tokens) ? getManyValues(tokens) : []) {
      assembler.consume(token as Parameters<Assembler['consume']>[0]);
      items ??= assembler.current ?? undefined;
    }
    // An item joins the outer array only once it is complete.
    return items?.splice(0) ?? [];
  };
  for await (const text of readTextPieces(source)) {
    const batch = take(text);
    sinceItem = batch.length ? 0 : sinceItem + text.length;
    if (sinceItem > MAX_ROW_CHARS) throw unreadable(`It has an item of more than ${MAX_ROW_CHARS / MB} MB.`);
    yield batch;
  }
  yield take(none);
}

/** A missing value has no kind. Numeric text counts as a number, because Infinity, for one, always arrives as text. */
function valueKinds(value: unknown): string[] {
  if (typeof value !== 'string') return value === null ? [] : [typeof value];
  return isMissing(value) ? [] : [Number.isNaN(Number(value)) ? 'string' : 'number'];
}

/** Says whether each list holds values of one kind, as a column does. */
const areUniform = (lists: unknown[][]): boolean => lists.every((list) => new Set(list.flatMap(valueKinds)).size <= 1);

/** Reads an object whose values all have the same keys. pandas uses this shape for both rows and columns. */
function itemsFromNested(nested: [string, object][], keys: string[]): Items {
  const across = keys.map((key) => nested.map(([, inner]): unknown => Reflect.get(inner, key)));
  const transposed = () => across.map((values) => Object.fromEntries(nested.map(([name], at) => [name, values[at]])));
  // Inner values that are lists, or objects keyed by row number, are columns.
  if (keys.every((key) => /^\d+$/.test(key))) return { items: transposed() };
  if (nested.length === 1) return { items: [Object.fromEntries(nested)] };
  const [fitsColumns, fitsRows] = [areUniform(nested.map(([, inner]) => Object.values(inner))), areUniform(across)];
  if (fitsColumns && !fitsRows) return { items: transposed().map((row, at) => ({ row_names: keys[at], ...row })) };
  const items = nested.map(([key, inner]) => ({ row_names: key, ...inner }));
  if (fitsRows && !fitsColumns) return { items };
  return {
    items,
    warning: 'The outer keys are read as rows, but may be the columns, as pandas writes them by default.',
  };
}

/** Finds the rows that an object holds, and the key that they are under. An object that holds no table is one row. */
function findItems(object: Record<string, unknown>): Items {
  const entries = Object.entries(object);
  if (!entries.length) return { items: [] };
  const { columns, data, index } = object;
  if (Array.isArray(columns) && Array.isArray(data) && data.every(Array.isArray)) {
    // An index that only numbers the rows is dropped.
    const names = Array.isArray(index) && index.some((name, at) => name !== at) ? index : undefined;
    const items = data.map((row, at) => ({
      ...(names && { row_names: names[at] }),
      ...Object.fromEntries(columns.map((name, i) => [name, row[i]])),
    }));
    return { items, key: 'data' };
  }

  const lists = entries.filter((entry): entry is [string, unknown[]] => Array.isArray(entry[1]));
  const [longest] = lists.filter(([, list]) => isRecord(list[0])).sort((a, b) => b[1].length - a[1].length);
  if (longest) return { items: longest[1], key: longest[0] };

  const nested = entries.filter((entry): entry is [string, object] => typeof entry[1] === 'object' && !!entry[1]);
  const keys = Object.keys(nested[0]?.[1] ?? {});
  const isAlike = ([, inner]: [string, object]) => Object.keys(inner).join() === keys.join();
  if (!keys.length || nested.length < entries.length || !nested.every(isAlike)) return { items: [object] };
  return itemsFromNested(nested, keys);
}

export function readJsonLines(source: Source): Table {
  const warnings: string[] = [];
  async function* records() {
    let [line, bad, firstBad] = [0, 0, 0];
    for await (const piece of readWholeLines(source)) {
      const batch: unknown[] = [];
      for (const text of piece.slice(0, -1).split('\n')) {
        line++;
        if (/^\s*(?:$|#|\/\/|```)/.test(text)) continue;
        try {
          batch.push(parseJson(text));
        } catch {
          if (bad++ === 0) firstBad = line;
        }
      }
      if (bad === line && bad > 100) throw unreadable('Its lines are not JSON. Give it the extension of its format.');
      yield batch;
    }
    if (bad)
      warnings.push(`Left out ${counted(bad, 'line')} of invalid JSON, starting at line ${wholeNumber(firstBad)}.`);
  }
  return tableFromRecords(records, 'jsonl', source, warnings);
}

export async function readJson(source: Source): Promise<Table> {
  let text = await readTextUpTo(source, MAX_WHOLE_ARRAY_CHARS);
  if (/^\s*\{.*\}[ \t]*\n\s*\{/.test(text)) return readJsonLines(source);
  if (text.length > MAX_WHOLE_ARRAY_CHARS) {
    if (/^\s*\[/.test(text)) return tableFromItems(() => streamedItems(source), source);
    text = await readTextUpTo(source, MAX_OBJECT_CHARS);
    if (text.length > MAX_OBJECT_CHARS)
      throw unreadable(`It is one object of more than ${MAX_OBJECT_CHARS / MB} MB. Save it as an array or JSON Lines.`);
  }
  const document = parseJson(text);
  const { items, key, warning }: Items = isRecord(document) ? findItems(document) : { items: [document].flat() };
  if (key !== undefined) source.layout.records = key;
  const table = await tableFromItems(() => [items], source);
  if (warning) table.warnings.push(warning);
  return { ...table, document };
}
