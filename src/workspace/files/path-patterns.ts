// Patterns of paths, as permissions write them. They read as in .gitignore, and what matches a folder matches all in it.
import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import type picomatch from 'picomatch';
import { attempt, LonghaulError } from '../../core/index.js';
import { isInside, realPathOf } from './paths.js';

type Matcher = (path: string) => boolean;

const WILD = /[*?[{]/;
const NOT_WALKED = ['.git', 'node_modules'];
const MAX_WALKED = 20_000;
const MAX_FOUND = 500;

/** Loaded only for a profile that has such patterns, and at once, since a path's visibility is decided in line. */
function globOf(glob: string, nocase: boolean): Matcher {
  const compile = createRequire(import.meta.url)('picomatch') as typeof picomatch;
  const literal = glob.replace(/[()|]/g, '\\$&');
  const matches = compile([literal, `${literal}/**`], {
    dot: true,
    nonegate: true,
    nocase,
    flags: nocase ? 'si' : 's',
  });
  return (path) => matches(path);
}

export class PathPatterns {
  readonly #root: string;
  readonly #sure = new Map<string, Matcher>();
  readonly #possible = new Map<string, Matcher>();

  constructor(
    /** The working directory, then each folder above it in the project. */
    private readonly folders: readonly string[],
    private readonly home = homedir(),
  ) {
    this.#root = folders[0] ?? '/';
  }

  /** The absolute path that a command would mean by `path`. */
  absolute(path: string, from = this.#root): string {
    if (path.includes('\0')) throw new LonghaulError('invalid_path', 'A path cannot hold a NUL character.');
    return resolve(
      from,
      path.replace(/^~(?=\/|$)/, () => this.home),
    );
  }

  /** The path as it is written, and where it really leads. */
  formsOf(path: string): string[] {
    const written = this.absolute(path);
    return [...new Set([written, realPathOf(written)])];
  }

  /** On the narrowest reading: from the working directory, and through no link. */
  matches(pattern: string, path: string): boolean {
    return this.#matcher(pattern, false)(path);
  }

  /** On any reading: from each folder of the project, and wherever the pattern's own links lead. */
  mayMatch(pattern: string, path: string): boolean {
    return this.#matcher(pattern, true)(path);
  }

  /** The real paths that exist now and may match: those that the patterns spell out, and those that a short walk finds. */
  find(patterns: readonly string[]): string[] {
    const found = new Set<string>();
    const queue = new Set(patterns.length ? this.folders : []);
    for (const { bases, glob } of patterns.map((pattern) => this.#split(pattern, true)))
      for (const base of bases.filter((path) => existsSync(path))) (glob ? queue : found).add(realPathOf(base));
    let walked = 0;
    for (const folder of queue) {
      if (walked > MAX_WALKED) break;
      for (const entry of attempt(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
        const path = join(folder, entry.name);
        if (++walked > MAX_WALKED || found.size >= MAX_FOUND) break;
        // A link is hidden only with its target, which the walk judges by its own name.
        if (entry.isSymbolicLink()) continue;
        if (patterns.some((pattern) => this.mayMatch(pattern, path))) found.add(path);
        else if (entry.isDirectory() && !NOT_WALKED.includes(entry.name)) queue.add(path);
      }
    }
    return [...found];
  }

  /** The folders that the pattern spells out, and the glob that follows them. */
  #split(pattern: string, generous: boolean): { bases: string[]; glob: string } {
    const names = pattern.replace(/(?<=.)\/(\*\*\/?)?$/, '').split('/');
    const wild = names.findIndex((name) => WILD.test(name));
    const fixed = (wild < 0 ? names : [...names.slice(0, wild), '']).join('/');
    const glob = wild < 0 ? '' : names.slice(wild).join('/');
    if (!generous) return { bases: [this.absolute(fixed)], glob };
    // A leading slash means the top of the machine to some, and the top of the project to others.
    const written = this.folders.flatMap((from) => [fixed, `./${fixed}`].map((path) => this.absolute(path, from)));
    return { bases: [...new Set(written.flatMap((path) => [path, realPathOf(path)]))], glob };
  }

  #matcher(pattern: string, generous: boolean): Matcher {
    const known = generous ? this.#possible : this.#sure;
    const matcher = known.get(pattern) ?? this.#compile(pattern, generous);
    known.set(pattern, matcher);
    return matcher;
  }

  #compile(pattern: string, generous: boolean): Matcher {
    const nocase = generous && process.platform !== 'linux';
    const { bases, glob } = this.#split(pattern, generous);
    const beneath = glob ? globOf(glob, nocase) : () => true;
    const anchored: Matcher = (path) => bases.some((base) => isInside(base, path) && beneath(relative(base, path)));
    const name = pattern.replace(/\/$/, '');
    if ((name.includes('/') && !name.startsWith('**/')) || ['', '.', '..', '~'].includes(name)) return anchored;
    // The names of the folders above the project are no part of the paths in it.
    const top = generous ? (this.folders.at(-1) ?? this.#root) : this.#root;
    const anywhere = globOf(`**/${name}`, nocase);
    return (path) =>
      anchored(path) || (isInside(top, path) ? anywhere(relative(top, path)) : generous && anywhere(path.slice(1)));
  }
}
