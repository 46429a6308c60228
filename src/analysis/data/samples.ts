// Compares the sample names in one table with those in another. Pure.
import type { FileProfile } from './profile.js';
import { listed, MAX_LISTED, quoted, titleOf } from './wording.js';

const MAX_SAMPLES = 20_000;
/** Every pair of name sets is compared, so the sets beyond this limit are left out. */
export const MAX_SETS = 300;
const MAX_REMARKS = 5;
const SAMPLE_COLUMN = /sample|patient|subject|donor|participant|specimen|individual|animal|mouse|library|^run$/i;
const NOT_A_SAMPLE = /^(?:start|end|length|width|strand|chr|total|entrez.*|.*gene.*|id|row_names)$/i;

/** A set of names that may be sample names. They come from a table's header, or from the values of one column. */
export interface NameSet {
  file: FileProfile;
  column?: string;
  names: string[];
  /** The `looseKey` of each name. */
  keys: Set<string>;
}

/**
 * Gives the same key to the forms that R, an aligner or a person may make of one name. For example, X1.a, 1-A and
 * out/1_a.bam share a key, and so do treated1fb and treated01.
 */
function looseKey(name: string): string {
  return name
    .slice(0, 300)
    .toLowerCase()
    .replace(/^.*\/|(?:[._]?aligned|\.sorted)?(?:\.\w+)*\.(?:bam|sam|cram)$|\.f(?:ast)?q(?:\.gz)?$/g, '')
    .replace(/^x(?=\d)|(?<=\d)\p{L}{2,}$/gu, '')
    .replace(/(?<!\d)0+(?=\d)/g, '')
    .replace(/[^\p{L}\p{N}]/gu, '');
}

/** `valuesOf` returns a column's distinct values, if they were counted. */
export function findNameSets(file: FileProfile, valuesOf: (column: string) => string[] | undefined): NameSet[] {
  const setOf = (names: string[] | undefined, column?: string) =>
    names && names.length > 1 && names.length <= MAX_SAMPLES
      ? [{ file, column, names, keys: new Set(names.map(looseKey)) }]
      : [];
  const measured = file.columns.filter(
    ({ name, type }, index) => index > 0 && (type === 'integer' || type === 'number') && !NOT_A_SAMPLE.test(name),
  );
  const ids = file.columns.filter(({ name, type, distinct, missing }, index) => {
    if (type !== 'text') return type === 'integer' && index === 0 && SAMPLE_COLUMN.test(name);
    return SAMPLE_COLUMN.test(name) || (index < 5 && distinct === (file.rows ?? 0) - missing);
  });
  return [
    ...setOf(measured.map(({ name }) => name)),
    ...ids.slice(0, 5).flatMap(({ name }) => setOf(valuesOf(name), name)),
  ];
}

const isSampleColumn = ({ column = '' }: NameSet) =>
  SAMPLE_COLUMN.test(column) && !/type|group|status|date|site|source/i.test(column);

/** Counts the names that two sets share. Returns 0 if the sets seem to name different things. */
function overlap(a: NameSet, b: NameSet): number {
  if (a.file === b.file) return 0;
  const sheets = [a, b].filter(({ column }) => column !== undefined);
  if (!sheets.length || (sheets.length === 2 && !sheets.every(isSampleColumn))) return 0;
  const [small, large] = a.keys.size < b.keys.size ? [a.keys, b.keys] : [b.keys, a.keys];
  let shared = 0;
  for (const key of small) if (large.has(key)) shared++;
  return 2 * shared >= small.size && (shared > 1 || sheets.every(isSampleColumn)) ? shared : 0;
}

const describeSource = ({ file, column }: NameSet) =>
  `${column === undefined ? 'the header' : `column ${quoted(column)}`} of ${titleOf(file)}`;

function onlyIn(set: NameSet, other: NameSet): string[] {
  const theirs = new Set(other.column === undefined ? other.file.columns.map(({ name }) => name) : other.names);
  return set.names.filter((name) => !theirs.has(name));
}

function compare(a: NameSet, b: NameSet): void {
  const sides = [
    { set: a, only: onlyIn(a, b) },
    { set: b, only: onlyIn(b, a) },
  ].filter(({ only }) => only.length);
  const differences = sides.map(({ set, only }) => `Only in ${describeSource(set)}: ${listed(only, 2 * MAX_LISTED)}.`);
  const isReordered = a.names.length === b.names.length && a.names.some((name, index) => name !== b.names[index]);
  for (const [{ file }, other] of [
    [a, b],
    [b, a],
  ] as const) {
    const lead = 'Sample names differ';
    if (sides.length && file.warnings.filter((warning) => warning.startsWith(lead)).length < MAX_REMARKS)
      file.warnings.push(`${lead} from those in ${titleOf(other.file)}. ${differences.join(' ')}`);
    if (!sides.length && isReordered && (file.notes ??= []).length < MAX_REMARKS)
      file.notes.push(`It has the same samples as ${describeSource(other)}, in another order. Join by name.`);
  }
}

/** Adds warnings and notes to the files. Two tables are compared once, using the pair of sets that agrees best. */
export function compareSamples(sets: readonly NameSet[]): void {
  const pairs = sets.flatMap((a, index) =>
    sets.slice(index + 1).flatMap((b) => {
      const shared = overlap(a, b);
      return shared ? [{ a, b, shared, unmatched: onlyIn(a, b).length + onlyIn(b, a).length }] : [];
    }),
  );
  const done = new Set<string>();
  for (const { a, b } of pairs.sort((x, y) => y.shared - x.shared || x.unmatched - y.unmatched)) {
    const key = `${titleOf(a.file)}\0${titleOf(b.file)}`;
    if (!done.has(key)) compare(a, b);
    done.add(key);
  }
}
