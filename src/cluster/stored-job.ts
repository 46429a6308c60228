// A job as the journal stores it. Version 1 of the format has its own names for some fields, and only this file knows them.
import { isRecord } from '../core/index.js';

type Fields = Record<string, unknown>;
type Names = readonly (readonly [inCode: string, stored: string])[];

/** The fields that have another name in the journal, by the path of the object that holds them. Children come first. */
const STORED_NAMES: readonly [path: string[], names: Names][] = [
  [['request', 'workspace', 'extensions'], [['factory', 'kit']]],
  [['request', 'workspace'], [['extensions', 'fittings']]],
  [['request'], [['denyExternalEffects', 'proof']]],
  [['parentScope', 'capabilities', 'workspace', 'extensions'], [['factory', 'kit']]],
  [['parentScope', 'capabilities', 'workspace'], [['extensions', 'fittings']]],
  [
    ['parentScope', 'capabilities'],
    [
      ['workspaceReadOnly', 'frozen'],
      ['denyExternalEffects', 'proof'],
    ],
  ],
  [['parentScope'], [['capabilities', 'holdings']]],
  [
    [],
    [
      ['parentScope', 'lineage'],
      ['services', 'host'],
    ],
  ],
];

/** A copy of `value` in which the object at `path`, if there is one, has these fields renamed. */
function renamedAt(value: unknown, path: readonly string[], names: ReadonlyMap<string, string>): unknown {
  if (!isRecord(value)) return value;
  const [next, ...rest] = path;
  if (next === undefined)
    return Object.fromEntries(Object.entries(value).map(([name, inner]) => [names.get(name) ?? name, inner]));
  return next in value ? { ...value, [next]: renamedAt(value[next], rest, names) } : value;
}

export const toStoredJob = (job: object): Fields =>
  STORED_NAMES.reduce<unknown>((value, [path, names]) => renamedAt(value, path, new Map(names)), job) as Fields;

export const fromStoredJob = (stored: Fields): unknown =>
  STORED_NAMES.reduceRight<unknown>(
    (value, [path, names]) => renamedAt(value, path, new Map(names.map(([inCode, name]) => [name, inCode]))),
    stored,
  );
