// A patch is merged in a scratch index that holds only the files it names. Nothing is written until all have merged.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { LonghaulError, queueByKey } from '../../core/index.js';
import { isInside } from '../files/paths.js';
import { findRepository } from '../files/repository.js';
import { resolveFolder } from '../workspace.js';
import { filesAmong, nameToBytes, nameToText } from './names.js';
import { requireBounded, splitSections } from './patch-text.js';
import { canCreateFile, placeAll } from './place.js';
import { type EnvVars, type Git, gitEnv } from './run-git.js';
import { createStore, findSource } from './store.js';

/** Patches for the same folder are applied one at a time. */
const serially = queueByKey();

export type Merge =
  | {
      outcome: 'applied' | 'already-applied' | 'empty';
      files: string[];
      /**
       * Ignored files that the patch adds but that were left out, because they exist with other content or are
       * forbidden.
       */
      skipped?: string[];
    }
  | { outcome: 'conflict'; files: string[]; message: string };

type Allow = (paths: string[]) => void | Promise<void>;

/** The mode and the id of a file's content. */
type Entry = `${string} ${string}`;

const APPLY = ['apply', '--cached', '--whitespace=nowarn'];
/** Matches renames, copies and submodules, which a worker's patch never has. */
const UNSUPPORTED_CHANGE = /\n((rename|copy) from |new (file )?mode 160000)/;
const ADDS_FILE = /^.*\nnew file mode /;
const ABSENT = /^0+$/;
/** Matches `.git`, and the other spellings that macOS and Windows treat as that name. */
const GIT_FOLDER = /^(\.git|git~1)[. ]*(:.*)?$/i;
const INVISIBLE_CHARS = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

/** Maps each file that the patch names to its part of the patch. */
async function splitByFile(git: Git, patch: string): Promise<Map<string, string>> {
  const sections = splitSections(patch);
  const counts = await git.records(['apply', '--numstat', '-z'], patch).catch(() => []);
  if (!sections.length || counts.length !== sections.length || UNSUPPORTED_CHANGE.test(patch)) {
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
  const store = findRepository(root)?.store;
  for (const path of paths) {
    const parts = path.replace(INVISIBLE_CHARS, '').split('/');
    if (parts.some((part) => ['', '.', '..'].includes(part)))
      throw new LonghaulError('out_of_prefix', `The patch names ${path}, which is not in the working directory.`);
    if (parts.some((part) => GIT_FOLDER.test(part)) || (store && isInside(store, join(root, path))))
      throw new LonghaulError('read_only', `The patch names ${path}, and git's own files are protected.`);
  }
}

async function readIndexEntries(git: Git): Promise<Map<string, Entry>> {
  const records = await git.records(['ls-files', '-z', '--stage']);
  return new Map(
    records.map((record) => {
      const [mode, id] = record.split(' ', 2);
      return [record.slice(record.indexOf('\t') + 1), `${mode} ${id}`];
    }),
  );
}

/** Decides whether a change can be applied, by comparing the file's id with the old and new ids in the patch. */
function changeStatus(change: string, entry: Entry | undefined): 'ready' | 'done' | 'conflict' | { base: string } {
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
  // Without the base, only the context lines can decide. If they fit both ways, the change may or may not be applied.
  if (await can([...APPLY, '--check', '--reverse'], change)) return !(await can([...APPLY, '--check'], change));
  return can(APPLY, change);
}

/** Merges the changes into the index, and returns the files that conflict. */
async function mergeAll(git: Git, changes: Map<string, string>, before: Map<string, Entry>): Promise<string[]> {
  const conflicts: string[] = [];
  const ready = new Map<string, string>();
  for (const [name, change] of changes) {
    const status = changeStatus(change, before.get(name));
    if (status === 'ready') ready.set(name, change);
    else if (status === 'conflict') conflicts.push(name);
    else if (status !== 'done' && !(await mergeInto(git, change, status.base))) conflicts.push(name);
  }
  if (conflicts.length || !ready.size) return conflicts;
  return (await git.attempt(APPLY, [...ready.values()].join(''))) === undefined ? [...ready.keys()] : [];
}

/** The files that the patch adds and git ignores. They are often only what a build or a test left behind. */
async function ignoredAdditions(git: Git, changes: Map<string, string>): Promise<Set<string>> {
  const added = [...changes].filter(([, change]) => ADDS_FILE.test(change)).map(([name]) => name);
  if (!added.length) return new Set();
  const list = added.map((name) => `./${nameToText(name)}\0`).join('');
  const answer = await git
    .with({ GIT_LITERAL_PATHSPECS: '0' })
    .attempt(['check-ignore', '--no-index', '-z', '--stdin'], list);
  const ignored = new Set(answer?.split('\0'));
  return new Set(added.filter((name) => ignored.has(`./${nameToText(name)}`)));
}

async function isAllowed(name: string, allow: Allow | undefined): Promise<boolean> {
  try {
    await allow?.([nameToText(name)]);
    return true;
  } catch {
    return false;
  }
}

function conflictResult(names: string[]): Merge {
  const files = names.map(nameToText);
  const more = files.length > 10 ? ` and ${files.length - 10} more` : '';
  const message = `The patch collides with other changes to ${files.slice(0, 10).join(', ')}${more}, so none of it was applied. Have the work done again on the files as they are now.`;
  return { outcome: 'conflict', files, message };
}

async function applyInScratch(
  scratch: string,
  root: string,
  patch: string,
  env: EnvVars,
  allow?: Allow,
): Promise<Merge> {
  const source = await findSource(root, env);
  const git = (await createStore(join(scratch, 'store'), env, source)).over(root);
  const changes = await splitByFile(git, patch);
  const all = [...changes.keys()];
  requireInside(root, all.map(nameToText));
  const ignored = await ignoredAdditions(source?.git.with({}, root) ?? git, changes);
  const needed = ignored.size < all.length ? all.filter((name) => !ignored.has(name)) : all;
  await allow?.(needed.map(nameToText));

  await git.updateIndex(['--add', '--stdin'], [...(await filesAmong(root, all)).keys()].sort());
  const before = await readIndexEntries(git);
  // Workers that run the same build each add its output, which must not keep their other changes from merging.
  const skipped: string[] = [];
  for (const name of ignored) {
    const collides = changeStatus(changes.get(name) ?? '', before.get(name)) === 'conflict';
    if (collides || !(await isAllowed(name, allow))) skipped.push(name);
  }
  if (skipped.length === all.length) return conflictResult(skipped);
  for (const name of skipped) changes.delete(name);
  const names = [...changes.keys()];
  const paths = { files: names.map(nameToText), ...(skipped.length && { skipped: skipped.map(nameToText) }) };
  const conflicts = await mergeAll(git, changes, before);
  if (conflicts.length) return conflictResult(conflicts);

  const after = await readIndexEntries(git);
  const removed = new Set(names.filter((name) => before.has(name) && !after.has(name)));
  const written = names.filter((name) => after.has(name) && after.get(name) !== before.get(name));
  if (!removed.size && !written.length) return { outcome: 'already-applied', ...paths };
  for (const name of written)
    if (!before.has(name) && !(await canCreateFile(root, name, removed))) conflicts.push(name);
  if (conflicts.length) return conflictResult(conflicts);

  const results = join(scratch, 'results');
  const list = nameToBytes(written.map((name) => `${name}\0`).join(''));
  await git.run(['checkout-index', `--prefix=${results}/`, '-z', '--stdin'], list);
  await placeAll(root, results, [...removed, ...written]);
  return { outcome: 'applied', ...paths };
}

/**
 * Applies all of the patch or none of it, except that ignored files may be skipped. `allow` throws to refuse a path. It
 * is called first with the paths that must be written, and then with each ignored one. A crash leaves each file either
 * old or new, and applying the patch again finishes the job.
 */
export async function applyPatch(
  root: string,
  patch: string,
  { env, allow }: { env: EnvVars; allow?: Allow },
): Promise<Merge> {
  if (!patch.trim()) return { outcome: 'empty', files: [] };
  requireBounded(patch);
  const real = resolveFolder(root);
  return serially(real, async () => {
    const scratch = await mkdtemp(resolve(env.TMPDIR || tmpdir(), 'longhaul-merge-'));
    try {
      return await applyInScratch(scratch, real, patch, gitEnv(env, [real]), allow);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  });
}
