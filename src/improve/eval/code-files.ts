// Hashes the user's code on disk: scripts, modules, and the modules that they import by path.
import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt, hashJson, hashOf } from '../../core/index.js';

export const MODULE = /\.[cm]?[jt]s$/;
const IMPORT = /\b(?:from|import|require)\s*\(?\s*['"`]((?:\.{0,2}\/|file:)[^'"`\n]*)['"`]/g;
const ENDINGS = ['', '.js', '.ts', '.mjs', '.mts', '.cjs', '.json', '/index.js', '/index.ts'];
/** A larger file is taken to be a compiled program, and is identified by its size and modification time. */
const MAX_READ_BYTES = 4 * 1024 * 1024;

const statsOf = (path: string) => attempt(() => statSync(path));

function importedFile(specifier: string, importer: string): string | undefined {
  const path = attempt(() => fileURLToPath(specifier)) ?? resolve(dirname(importer), specifier);
  // TypeScript imports its own files by the names that they would have once compiled.
  return [...ENDINGS.map((ending) => path + ending), path.replace(/js$/, 'ts')].find((one) => statsOf(one)?.isFile());
}

/** The digest covers these files and all that they import by path. It misses files that they read at run time. */
export function digestOfCode(paths: readonly string[]): string {
  const files = new Set(paths);
  const hashes: string[] = [];
  for (const path of files) {
    const stats = statsOf(path);
    const bytes = stats && stats.size <= MAX_READ_BYTES ? attempt(() => readFileSync(path)) : undefined;
    hashes.push(bytes ? hashOf(bytes) : `${stats?.size} ${stats?.mtimeMs}`);
    const imports = bytes && MODULE.test(path) ? bytes.toString().matchAll(IMPORT) : [];
    for (const [, specifier = ''] of imports) files.add(importedFile(specifier, path) ?? path);
  }
  return hashJson(hashes);
}
