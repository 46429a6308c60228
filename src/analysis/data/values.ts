// Parses the text of one cell as a missing value, a number or a date.

/** How a file writes its numbers. This matters only for cells such as `1,234` and `1.234`, which are ambiguous. */
export interface Notation {
  comma: 'decimal' | 'thousands' | 'never';
  point: 'decimal' | 'thousands';
  /** True when nothing in the file showed what a comma means. */
  guessed?: boolean;
  /** True when nothing showed what a point means, and the file's semicolons suggest decimal commas. */
  pointGuessed?: boolean;
  /** True when some numbers have decimal commas and others have decimal points. */
  mixed?: boolean;
}

export const PLAIN: Notation = { comma: 'never', point: 'decimal' };

const MISSING = new Set(['', 'NA', 'N/A', 'n/a', '<NA>', 'NaN', 'nan', 'NaT', 'NULL', 'null', '#N/A', '\\N']);
const SPREADSHEET_ERROR = /^#(?:DIV\/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)$/;
/** These mean "missing" among numbers or dates. Among words they may be a strand, an element or a treatment. */
const PLACEHOLDERS = new Set(['.', '-', '--', '–', '—', '?', 'na', 'None', 'none']);

export const isSpreadsheetError = (cell: string): boolean => cell[0] === '#' && SPREADSHEET_ERROR.test(cell);
export const isMissing = (cell: string): boolean => MISSING.has(cell) || isSpreadsheetError(cell);
export const isPlaceholder = (cell: string): boolean => PLACEHOLDERS.has(cell);
export const isBoolean = (cell: string): boolean => /^(?:true|false)$/i.test(cell);

const MAX_NUMBER_CHARS = 400;
/** Digits with a leading zero are an id, not a number. */
const NUMBER = /^[-+]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;
const INFINITY = /^[-+]?inf(?:inity)?$/i;
const EITHER_WAY = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;
const DECIMAL_COMMA = /^[-+]?\d+,\d+(?:[eE][-+]?\d+)?$/;
const GROUPED = /^([-+]?[1-9]\d{0,2}([,. '’])\d{3}(?:\2\d{3})*)(?:(?!\2)([.,])(\d+))?$/;

export interface ParsedNumber {
  /** The number in a form that JavaScript can read. */
  plain: string;
  decimal?: string;
  thousands?: string;
}

export const isAmbiguous = (cell: string): boolean => EITHER_WAY.test(cell);

/** Returns undefined for a cell that is not a number. */
export function parseNumber(cell: string, notation: Notation): ParsedNumber | undefined {
  if (cell.length > MAX_NUMBER_CHARS) return undefined;
  if (NUMBER.test(cell) && !(notation.point === 'thousands' && isAmbiguous(cell))) return { plain: cell };
  if (INFINITY.test(cell)) return { plain: cell.startsWith('-') ? '-Infinity' : 'Infinity' };
  if (notation.comma === 'never' || !/^[-+−－\d０-９]/.test(cell)) return undefined;
  const text = cell.replace(/[\u00a0\u2009\u202f０-９．－]/g, (char) => char.normalize('NFKC')).replace('−', '-');
  if (text !== cell) return parseNumber(text, notation);
  if (DECIMAL_COMMA.test(text) && !(notation.comma === 'thousands' && isAmbiguous(text))) {
    const plain = text.replace(',', '.');
    return NUMBER.test(plain) ? { plain, decimal: ',' } : undefined;
  }
  const [, units, thousands = '', decimal, fraction] = GROUPED.exec(text) ?? [];
  if (!units) return undefined;
  const plain = units.replaceAll(thousands, '') + (fraction ? `.${fraction}` : '');
  return { plain, thousands, decimal: decimal === ',' ? decimal : undefined };
}

/** Up to this many digits, dividing two exact integers gives exactly the value that `Number` would. */
const EXACT_DIGITS = 15;
const [ZERO, POINT, MINUS] = [48, 46, 45];

/** This is the fast path for cells such as -12.5, which fill most of a large table. It returns NaN for all others. */
export function parseSimpleNumber(cell: string): number {
  const start = Number(cell.charCodeAt(0) === MINUS);
  if (cell.length === start || cell.length > EXACT_DIGITS) return Number.NaN;
  if (cell.charCodeAt(start) === ZERO && cell.length > start + 1 && cell.charCodeAt(start + 1) !== POINT)
    return Number.NaN;
  let digits = 0;
  let divisor = 0;
  for (let at = start; at < cell.length; at++) {
    const code = cell.charCodeAt(at);
    if (code >= ZERO && code <= ZERO + 9) {
      digits = digits * 10 + code - ZERO;
      divisor *= 10;
    } else if (code === POINT && !divisor && at > start) divisor = 1;
    else return Number.NaN;
  }
  return (start ? -digits : digits) / (divisor || 1);
}

/** R writes the integer 100000 as 1e+05, while 12.0 was written as a fraction on purpose. */
export const isWhole = (plain: string, value: number): boolean =>
  Number.isInteger(value) && (!plain.includes('.') || /e/i.test(plain));

/** Infers the notation from the cells that can be read only one way. */
export function detectNotation(cells: Iterable<string>, delimiter: string | undefined): Notation {
  let [commas, points] = [false, false];
  for (const cell of cells) {
    const spelling = !isAmbiguous(cell) && parseNumber(cell, { comma: 'decimal', point: 'decimal' });
    if (!spelling) continue;
    if (spelling.decimal || spelling.thousands === '.') commas = true;
    else if (spelling.thousands === ',' || spelling.plain.includes('.')) points = true;
  }
  if (commas) return { comma: 'decimal', point: points || delimiter === ',' ? 'decimal' : 'thousands', mixed: points };
  // Files usually have semicolons between fields because the comma is their decimal separator.
  if (!points && delimiter === ';') return { comma: 'decimal', point: 'decimal', pointGuessed: true };
  return { comma: 'thousands', point: 'decimal', guessed: !points };
}

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const TIME = String.raw`(?:[T ]\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AP]M|Z|UTC|[-+]\d\d(?::?\d\d)?)?)?$`;
const YEAR_FIRST = new RegExp(String.raw`^(\d{4})([-/.])(\d\d?)\2(\d\d?)${TIME}`);
const YEAR_LAST = new RegExp(String.raw`^(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/|^\d\d\.\d\d\.)\d\d)${TIME}`);
const DAY_THEN_NAME = new RegExp(
  String.raw`^(?<day>\d\d?)[- ](?<month>[A-Za-z]{3,9})\.?[- ](?<year>\d{4}|\d\d)${TIME}`,
);
const NAME_THEN_DAY = new RegExp(String.raw`^(?<month>[A-Za-z]{3,9})\.? (?<day>\d\d?),? (?<year>\d{4})${TIME}`);

function isoDay(year = '', month: string | number = '', day = ''): string | undefined {
  const full = Number(year) + (year.length > 2 ? 0 : Number(year) < 69 ? 2000 : 1900);
  const [m, d] = [Number(month), Number(day)];
  if (m < 1 || m > 12 || d < 1 || (d > 28 && new Date(Date.UTC(full, m - 1, d)).getUTCDate() !== d)) return undefined;
  return `${String(full).padStart(4, '0')}-${String(m).padStart(2, '0')}-${String(d).padStart(2, '0')}`;
}

/**
 * Returns the ISO date for each reading of the cell: day first, then month first. Returns undefined if neither is a
 * date.
 */
export function parseDate(cell: string): [string | undefined, string | undefined] | undefined {
  if (cell.length < 6 || cell.length > 40 || !/[-/. ]/.test(cell)) return undefined;
  const last = YEAR_LAST.exec(cell);
  if (last) {
    const dayFirst = isoDay(last[4], last[3], last[1]);
    const monthFirst = last[2] === '.' ? undefined : isoDay(last[4], last[1], last[3]);
    return dayFirst || monthFirst ? [dayFirst, monthFirst] : undefined;
  }
  const first = YEAR_FIRST.exec(cell);
  const named = first ? undefined : (DAY_THEN_NAME.exec(cell) ?? NAME_THEN_DAY.exec(cell))?.groups;
  const month = MONTHS.indexOf(named?.month?.slice(0, 3).toLowerCase() ?? '') + 1;
  const day = first ? isoDay(first[1], first[3], first[4]) : named && isoDay(named.year, month, named.day);
  return day ? [day, day] : undefined;
}

/**
 * Matches the dates, shown without a year, that a spreadsheet makes of FEB1, MARCH1, APR3, SEPT2, OCT4, NOV1 and DEC1.
 */
export const isGeneAsDate = (cell: string): boolean =>
  /^(?:\d\d?[-. ]{1,2}(?:feb|mar|mrz|mär|apr|sept?|o[ck]t|nov|de[cz])|(?:Feb|Mar|Apr|Sep|Oct|Nov|Dec)[- ]\d\d)$/i.test(
    cell,
  ) && !/^[A-Z]{3}-/.test(cell);
