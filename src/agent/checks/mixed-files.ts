// Some files hold both the runner's configuration and things that are the agent's to change, such as dependencies.
// Only the runner's part of such a file is put back as it was.
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';
import { field, isRecord } from '../../core/index.js';
import { mayHoldUnitTests } from './file-names.js';
import { restoreRustTests } from './rust-tests.js';

/** Returns `now` with the runner's part taken from `before`, which is empty for a new file. It throws on bad syntax. */
type Merge = (before: string, now: string) => string;

const PACKAGE_KEYS = 'scripts config workspaces jest mocha ava tap c8 nyc babel eslintConfig eslintIgnore prettier';
const CARGO_KEYS = `test profile lints package.autotests lib.test lib.doctest lib.harness
  workspace.members workspace.default-members workspace.exclude workspace.lints`;
const PYPROJECT_KEYS = `tool.pytest tool.tox tool.coverage tool.mypy tool.ruff tool.pyright tool.pylint tool.black
  tool.poe tool.pdm.scripts tool.hatch.envs project.entry-points.pytest11`;

function setAt(data: unknown, [key = '', ...rest]: string[], value: unknown): void {
  if (!isRecord(data)) return;
  if (rest.length) setAt((data[key] ??= {}), rest, value);
  else if (value === undefined) delete data[key];
  else data[key] = value;
}

const byKeys =
  (keys: string, parse: (text: string) => unknown, stringify: (data: unknown) => string): Merge =>
  (before, now) => {
    const [earlier, data] = [before, now].map((text) => (text.trim() ? parse(text.trim()) : {}));
    const changed = keys
      .split(/\s+/)
      .map((key) => key.split('.'))
      .filter((path) => !isDeepStrictEqual(field(earlier, ...path), field(data, ...path)));
    for (const path of changed) setAt(data, path, field(earlier, ...path));
    return changed.length ? stringify(data) : now;
  };

/** The merge returns `before`, except that each section which `free` matches keeps its current text. */
const bySections =
  (free: RegExp): Merge =>
  (before, now) => {
    if (before.replace(free, '').replace(/\s/g, '') === now.replace(free, '').replace(/\s/g, '')) return now;
    const sections = [...(now.match(free) ?? [])];
    return before.replace(free, (section) => sections.shift() ?? section);
  };

const BUILD_INPUT = /^(-[lLI].+|-pthread|.+\.(c|cc|cpp|h|hpp|o|a))$/;
/** A statement continues after a backslash, and includes the following lines that append to a variable. */
const splitStatements = (text: string) => text.split(/(?<!\\\r?)\n(?!\w+ *\+=)/);
const splitWords = (statement: string) =>
  statement
    .replace(/\\\r?\n\s*|\n\w+ *\+=/g, ' ')
    .split(/[ \r()]+/)
    .filter(Boolean);
const withoutInputs = (statement: string) =>
  splitWords(statement)
    .filter((word) => !BUILD_INPUT.test(word))
    .join(' ');

/** A statement of a build file may gain source files and libraries. */
const byBuildInputs: Merge = (before, now) => {
  const current = new Map<string, string[]>();
  for (const statement of splitStatements(now)) {
    const key = withoutInputs(statement);
    if (!current.get(key)?.push(statement)) current.set(key, [statement]);
  }
  const grown = (statement: string) => {
    const candidate = current.get(withoutInputs(statement))?.shift();
    const words = new Set(splitWords(candidate ?? ''));
    return candidate !== undefined && splitWords(statement).every((word) => words.has(word)) ? candidate : statement;
  };
  return splitStatements(before).map(grown).join('\n');
};

/** Go's `ignore` directive takes packages out of `./...`. The rest of the file is dependencies. */
const byGoIgnores: Merge = (before, now) => {
  const ignores = /^ignore\s*(\([^)]*\)|.*)/gm;
  const earlier = before.match(ignores) ?? [];
  return isDeepStrictEqual(earlier, now.match(ignores) ?? []) ? now : [now.replace(ignores, ''), ...earlier].join('\n');
};

const MERGES: Record<string, Merge> = {
  'package.json': byKeys(PACKAGE_KEYS, JSON.parse, (data) => JSON.stringify(data, null, 2)),
  'Cargo.toml': byKeys(CARGO_KEYS, parseToml, stringifyToml),
  'pyproject.toml': byKeys(PYPROJECT_KEYS, parseToml, stringifyToml),
  'go.mod': byGoIgnores,
};
/** These merges apply only to a file that already existed. */
const MERGES_OF_EXISTING: [name: RegExp, Merge][] = [
  [/^pom\.xml$/, bySections(/<dependencies>[\s\S]*?<\/dependencies>/g)],
  [/^build\.gradle/, bySections(/^dependencies\s*\{[\s\S]*?^\}/gm)],
  [/akefile$|\.mk$|^CMakeLists\.txt$/, byBuildInputs],
];

/** Returns undefined if the whole file belongs to the check. */
export function mergeFor(path: string, isNew: boolean): Merge | undefined {
  const name = basename(path);
  // A new module takes its folder out of the tests of the module above it.
  if (isNew && name === 'go.mod') return undefined;
  if (Object.hasOwn(MERGES, name)) return MERGES[name];
  if (isNew) return undefined;
  return mayHoldUnitTests(path) ? restoreRustTests : MERGES_OF_EXISTING.find(([pattern]) => pattern.test(name))?.[1];
}
