// Finds the files that hold secrets, and keeps up as they change. After the first walk it rereads only what has changed.
import { readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { attempt, queue, Secrets, scrub } from '../../core/index.js';
import { ancestorsOf, isInside } from '../files/paths.js';
import { repositoryOf, topOf } from '../files/repository.js';
import { cleanText } from '../text/encoding.js';
import { isEnvFile, isExample, isSecretFile, mayBeSecretFile, secretsInFile, secretsInOutput } from './formats.js';

/** These hold other people's code, or what a build has made. A file in them is read only when a call names it. */
const SKIPPED_FOLDERS = new Set(
  'node_modules site-packages .git .hg __pycache__ .cache .gradle .mypy_cache .next .tox'.split(' '),
);
const MAX_FOLDERS = 50_000;
/** After this many, a walk lets other work run. */
const FOLDERS_AT_ONCE = 200;
const MAX_FILE_BYTES = 1024 * 1024;
/** Of the files whose names say nothing, one walk opens this many, if they are no larger than a key is. */
const MAX_GUESSES = 2000;
const MAX_GUESSED_BYTES = 16 * 1024;
const MAX_NAMED_FILES = 200;
/** After a search that took longer than this, the next waits for some multiple of that time. */
const SLOW_MS = 10;
const REST_FACTOR = 4;
const MAX_PROJECTS = 50;

const statsOf = (path: string) => attempt(() => statSync(path, { throwIfNoEntry: false }));

/** What could be a path in a command or an argument. */
const wordsOf = (text: string) =>
  [...new Set([text, ...text.split(/[\s"'`=<>|;&(),]+/, MAX_NAMED_FILES)])].filter(({ length }) => length < 4096);

/** Changes whenever the file or folder does. It is empty while a further change could still get the same time. */
function stampOf({ ino, size, ctimeMs }: Stats): string {
  const tickMs = ctimeMs % 1000 === 0 ? 2000 : 20;
  return Math.abs(Date.now() - ctimeMs) < tickMs ? '' : `${ino} ${size} ${ctimeMs}`;
}

function textOf(path: string, stats = statsOf(path)): string {
  // Reading a pipe, or an empty file under /proc, could wait for ever.
  if (!stats?.isFile() || stats.size === 0 || stats.size > MAX_FILE_BYTES) return '';
  return attempt(() => cleanText(readFileSync(path))) ?? '';
}

function examplesBeside(path: string): string {
  return (attempt(() => readdirSync(dirname(path))) ?? [])
    .filter((name) => isExample(name) && (isEnvFile(name) || name.startsWith('env.')))
    .map((name) => textOf(join(dirname(path), name)))
    .join('\n');
}

export class SecretFiles {
  /** By path, the stamp that each had when it was last read. */
  readonly #folders = new Map<string, string>();
  readonly #files = new Map<string, string>();
  /** The files that were opened on a guess. One is opened again only when its folder has changed too. */
  readonly #guessed = new Map<string, string>();
  readonly #inOrder = queue();
  #walked = Promise.resolve();
  #guessesLeft = 0;
  #restUntil = 0;
  #coming: Promise<void> | undefined;

  /** All that it finds is added to `secrets`. */
  constructor(readonly secrets = new Secrets()) {}

  /** Starts to read the files beneath these folders, and from then on watches them. The nearest are read at once. */
  include(...folders: string[]): void {
    const fresh = [...new Set(folders)].filter((folder) => !this.#folders.has(folder));
    if (fresh.length === 0) return;
    this.#guessesLeft = MAX_GUESSES;
    this.#walked = Promise.all([this.#walked, this.#walk(fresh)]).then(() => {});
  }

  /** Settles once every folder that has been included has been read. */
  get walked(): Promise<void> {
    return this.#walked;
  }

  /** Reads a file, whatever its name and wherever it is. */
  read(path: string): void {
    const stats = statsOf(path);
    if (!stats?.isFile()) return;
    const stamp = stampOf(stats);
    if (stamp && stamp === (this.#files.get(path) ?? this.#guessed.get(path))) return;
    const found = secretsInFile(path, textOf(path, stats), () => examplesBeside(path));
    this.secrets.add(found);
    const isWatched = found.length > 0 || this.#files.has(path) || isSecretFile(basename(path));
    (isWatched ? this.#files : this.#guessed).set(path, stamp);
  }

  /** Reads the files that a command or a call's argument names, from `folder`. */
  readNamedIn(text: string, folder: string): void {
    for (const word of wordsOf(text)) this.read(resolve(folder, word));
  }

  /** Takes in the secrets that show in the output of a command that ran in `folder`. */
  readOutput(text: string, folder: string, command = ''): void {
    const absent = wordsOf(command).filter((word) => word.includes('.env') && !statsOf(resolve(folder, word)));
    const examples = new Map<string, string>();
    const beside = (path: string) => {
      if (!examples.has(path)) examples.set(path, examplesBeside(resolve(folder, path)));
      return examples.get(path) ?? '';
    };
    this.secrets.add(secretsInOutput(text, absent, beside));
  }

  /** Takes in every change so far. All who ask at once share one search, and a slow search is not run back to back. */
  refresh(): Promise<void> {
    this.#coming ??= this.#inOrder(async () => {
      await this.#walked;
      const rest = this.#restUntil - performance.now();
      await (rest > 0 ? setTimeout(rest) : setImmediate());
      this.#coming = undefined;
      await this.#search();
    });
    return this.#coming;
  }

  /** Whether a search now would have to wait, because the project is large and has just been searched. */
  get isResting(): boolean {
    return performance.now() < this.#restUntil;
  }

  async #search(): Promise<void> {
    const started = performance.now();
    this.#guessesLeft = MAX_GUESSES;
    for (const path of this.#files.keys()) this.read(path);
    const changed = [...this.#folders].filter(([folder, stamp]) => {
      const stats = statsOf(folder);
      if (!stats) this.#folders.delete(folder);
      return stats && (!stamp || stamp !== stampOf(stats));
    });
    const took = performance.now() - started;
    await this.#walk(changed.map(([folder]) => folder));
    this.#restUntil = took > SLOW_MS ? performance.now() + took * REST_FACTOR : 0;
  }

  /** Reads the folders, and adds to them those beneath that are new, nearest first. It follows no link to a folder. */
  async #walk(folders: string[]): Promise<void> {
    for (const folder of folders) this.#folders.set(folder, '');
    for (const [count, folder] of folders.entries()) {
      if ((count + 1) % FOLDERS_AT_ONCE === 0) await setImmediate();
      const stats = statsOf(folder);
      if (!stats) continue;
      this.#folders.set(folder, stampOf(stats));
      for (const entry of attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
        const { name } = entry;
        if (!entry.isDirectory()) {
          if (isSecretFile(name)) this.read(join(folder, name));
          else if (this.#guessesLeft > 0 && mayBeSecretFile(name)) this.#guess(join(folder, name));
          continue;
        }
        const path = join(folder, name);
        if (name === '.git') this.read(join(path, 'config'));
        if (SKIPPED_FOLDERS.has(name) || this.#folders.has(path) || this.#folders.size >= MAX_FOLDERS) continue;
        this.#folders.set(path, '');
        folders.push(path);
      }
    }
  }

  #guess(path: string): void {
    const stats = statsOf(path);
    if (!stats || stats.size > MAX_GUESSED_BYTES || this.#guessed.get(path) === (stampOf(stats) || 'new')) return;
    this.#guessesLeft--;
    this.read(path);
  }
}

/** The most recently used come last. */
const byProject = new Map<string, SecretFiles>();

/**
 * The secret files of a working directory and of the repository around it, unless it stands `apart`. They are shared
 * by all that works there in this process, so a later turn still hides the values of a file that has been deleted.
 * In a large project the first walk is still going when this returns.
 */
export async function secretFilesOf(root: string, apart = false): Promise<SecretFiles> {
  const project = (!apart && topOf(root)) || root;
  const known = byProject.get(project);
  const files = known ?? new SecretFiles();
  byProject.delete(project);
  byProject.set(project, files);
  for (const oldest of [...byProject.keys()].slice(0, -MAX_PROJECTS)) byProject.delete(oldest);

  if (known) await known.refresh();
  files.include(...ancestorsOf(root).filter((folder) => isInside(project, folder)));
  // The store of a worktree or a submodule is not under `.git` here.
  const store = known || apart ? undefined : repositoryOf(root)?.store;
  if (store) files.read(join(store, 'config'));
  return files;
}

/** Scrubs text that was read outside any turn. `source` is the path or the command that it came from. */
export async function withoutProjectSecrets(root: string, source: string, text: string): Promise<string> {
  const files = await secretFilesOf(root);
  await files.walked;
  files.readNamedIn(source, root);
  files.readOutput(text, root, source);
  return scrub(text, [files.secrets]);
}
