// A patch is merged in a scratch index that holds only the files it names. Nothing is written until all have merged.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { LonghaulError, queueByKey } from '../../core/index.js';
import { isInside } from '../files/paths.js';
import { repositoryOf } from '../files/repository.js';
import { folderOf } from '../workspace.js';
import { bytesOf, filesAmong, shown } from './names.js';
import { requireBounded, sectionsOf } from './patch-text.js';
import { hasRoomFor, placeAll } from './place.js';
import { type Git, gitEnv, type Variables } from './run-git.js';
import { createStore, sourceOf } from './store.js';

/** By folder. */
const inTurn = queueByKey();

export type Merge =
  | {
      outcome: 'applied' | 'already-applied' | 'empty';
      files: string[];
      /** Ignored files that the patch adds, and that were left out: they exist with other content, or may not be written. */
      skipped?: string[];
    }
  | { outcome: 'conflict'; files: string[]; message: string };

type Allow = (paths: string[]) => void | Promise<void>;

/** The mode and the id of a file's content. */
type Entry = `${string} ${string}`;

const APPLY = ['apply', '--cached', '--whitespace=nowarn'];
/** Renames, copies and submodules. */
const NEVER_MADE = /\n((rename|copy) from |new (file )?mode 160000)/;
const ADDS_FILE = /^.*\nnew file mode /;
const ABSENT = /^0+$/;
/** With the spellings that macOS and Windows take for it. */
const GIT_FOLDER = /^(\.git|git~1)[. ]*(:.*)?$/i;
const UNSEEN = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

/** The part of the patch for each file that it names. */
async function changesIn(git: Git, patch: string): Promise<Map<string, string>> {
  const sections = sectionsOf(patch);
  const counts = await git.records(['apply', '--numstat', '-z'], patch).catch(() => []);
  if (!sections.length || counts.length !== sections.length || NEVER_MADE.test(patch)) {
    throw new LonghaulError(
      'invalid_patch',
      'This is not a whole patch from an isolated worker. Pass it on unchanged.',
    );
  }
  const changes = new Map<string, string>();
  for (const [at, count] of counts.entries()) {
    const name = count.replace(/^\S+\t\S+\t/, '');
    changes.set(name, (changes.get(name) ?? '') + sections[at]);
  }
  return changes;
}

function requireInside(root: string, paths: readonly string[]): void {
  const store = repositoryOf(root)?.store;
  for (const path of paths) {
    const parts = path.replace(UNSEEN, '').split('/');
    if (parts.some((part) => ['', '.', '..'].includes(part)))
      throw new LonghaulError('out_of_prefix', `The patch names ${path}, which is not in the working directory.`);
    if (parts.some((part) => GIT_FOLDER.test(part)) || (store && isInside(store, join(root, path))))
      throw new LonghaulError('read_only', `The patch names ${path}, and git's own files are protected.`);
  }
}

async function entriesOf(git: Git): Promise<Map<string, Entry>> {
  const records = await git.records(['ls-files', '-z', '--stage']);
  return new Map(
    records.map((record) => {
      const [mode, id] = record.split(' ', 2);
      return [record.slice(record.indexOf('\t') + 1), `${mode} ${id}`];
    }),
  );
}

/** How a file stands to its change, going by the ids of the content before and after that the patch records. */
function standingOf(change: string, entry: Entry | undefined): 'ready' | 'done' | 'conflict' | { base: string } {
  const ids = [...change.matchAll(/\nindex (\w+)\.\.(\w+)/g)];
  const [before, after] = [ids[0]?.[1], ids.at(-1)?.[2]];
  if (!before || !after) return entry ? 'ready' : 'conflict';
  const [mode, id] = entry?.split(' ') ?? [];
  const is = (wanted: string) => (id ? id.startsWith(wanted) : ABSENT.test(wanted));
  const newMode = /\nnew (?:file )?mode (\d+)/.exec(change)?.[1] ?? mode;
  if (is(after) && mode === newMode) return 'done';
  if (is(before)) return 'ready';
  return !entry || ABSENT.test(before) || ABSENT.test(after) ? 'conflict' : { base: before };
}

/** Merges a change into a file that has changed since. Merging the same change twice does nothing. */
async function mergeInto(git: Git, change: string, base: string): Promise<boolean> {
  const can = async (args: string[], input?: string) => (await git.attempt(args, input)) !== undefined;
  if (await can(['cat-file', '-e', base])) return can([...APPLY, '--3way'], change);
  // Only the context is left to go by. If it fits both ways, nothing tells whether the change has been made.
  if (await can([...APPLY, '--check', '--reverse'], change)) return !(await can([...APPLY, '--check'], change));
  return can(APPLY, change);
}

/** Merges into the index, and returns the files that would not. */
async function mergeAll(git: Git, changes: Map<string, string>, before: Map<string, Entry>): Promise<string[]> {
  const conflicts: string[] = [];
  const ready = new Map<string, string>();
  for (const [name, change] of changes) {
    const standing = standingOf(change, before.get(name));
    if (standing === 'ready') ready.set(name, change);
    else if (standing === 'conflict') conflicts.push(name);
    else if (standing !== 'done' && !(await mergeInto(git, change, standing.base))) conflicts.push(name);
  }
  if (conflicts.length || !ready.size) return conflicts;
  return (await git.attempt(APPLY, [...ready.values()].join(''))) === undefined ? [...ready.keys()] : [];
}

/** The files that the patch adds and git ignores. They are often only what a build or a test left behind. */
async function ignoredAdditions(git: Git, changes: Map<string, string>): Promise<Set<string>> {
  const added = [...changes].filter(([, change]) => ADDS_FILE.test(change)).map(([name]) => name);
  if (!added.length) return new Set();
  const list = added.map((name) => `./${shown(name)}\0`).join('');
  const answer = await git
    .with({ GIT_LITERAL_PATHSPECS: '0' })
    .attempt(['check-ignore', '--no-index', '-z', '--stdin'], list);
  const ignored = new Set(answer?.split('\0'));
  return new Set(added.filter((name) => ignored.has(`./${shown(name)}`)));
}

async function isAllowed(name: string, allow: Allow | undefined): Promise<boolean> {
  try {
    await allow?.([shown(name)]);
    return true;
  } catch {
    return false;
  }
}

function conflictIn(names: string[]): Merge {
  const files = names.map(shown);
  const more = files.length > 10 ? ` and ${files.length - 10} more` : '';
  const message = `The patch collides with other changes to ${files.slice(0, 10).join(', ')}${more}, so none of it was applied. Have the work done again on the files as they are now.`;
  return { outcome: 'conflict', files, message };
}

async function applyIn(scratch: string, root: string, patch: string, env: Variables, allow?: Allow): Promise<Merge> {
  const source = await sourceOf(root, env);
  const git = (await createStore(join(scratch, 'store'), env, source)).over(root);
  const changes = await changesIn(git, patch);
  const all = [...changes.keys()];
  requireInside(root, all.map(shown));
  const ignored = await ignoredAdditions(source?.git.with({}, root) ?? git, changes);
  const needed = ignored.size < all.length ? all.filter((name) => !ignored.has(name)) : all;
  await allow?.(needed.map(shown));

  await git.updateIndex(['--add', '--stdin'], [...(await filesAmong(root, all)).keys()].sort());
  const before = await entriesOf(git);
  // Workers that run the same build each add its output, which must not keep their other changes from merging.
  const skipped: string[] = [];
  for (const name of ignored) {
    const collides = standingOf(changes.get(name) ?? '', before.get(name)) === 'conflict';
    if (collides || !(await isAllowed(name, allow))) skipped.push(name);
  }
  if (skipped.length === all.length) return conflictIn(skipped);
  for (const name of skipped) changes.delete(name);
  const names = [...changes.keys()];
  const paths = { files: names.map(shown), ...(skipped.length && { skipped: skipped.map(shown) }) };
  const conflicts = await mergeAll(git, changes, before);
  if (conflicts.length) return conflictIn(conflicts);

  const after = await entriesOf(git);
  const removed = new Set(names.filter((name) => before.has(name) && !after.has(name)));
  const written = names.filter((name) => after.has(name) && after.get(name) !== before.get(name));
  if (!removed.size && !written.length) return { outcome: 'already-applied', ...paths };
  for (const name of written) if (!before.has(name) && !(await hasRoomFor(root, name, removed))) conflicts.push(name);
  if (conflicts.length) return conflictIn(conflicts);

  const results = join(scratch, 'results');
  const list = bytesOf(written.map((name) => `${name}\0`).join(''));
  await git.run(['checkout-index', `--prefix=${results}/`, '-z', '--stdin'], list);
  await placeAll(root, results, [...removed, ...written]);
  return { outcome: 'applied', ...paths };
}

/**
 * Applies all of the patch or none, but for the ignored files that it skips. `allow` is first given the paths that
 * must be written, and then each ignored one. It throws to refuse.
 * A crash leaves each file old or new, and applying the patch again does the rest.
 */
export async function applyPatch(
  root: string,
  patch: string,
  { env, allow }: { env: Variables; allow?: Allow },
): Promise<Merge> {
  if (!patch.trim()) return { outcome: 'empty', files: [] };
  requireBounded(patch);
  const real = folderOf(root);
  return inTurn(real, async () => {
    const scratch = await mkdtemp(resolve(env.TMPDIR || tmpdir(), 'longhaul-merge-'));
    try {
      return await applyIn(scratch, real, patch, gitEnv(env, [real]), allow);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  });
}
