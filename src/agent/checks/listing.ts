// Finds a workspace's tests and configuration, and tells whether anything in it has changed.
import { execFile } from 'node:child_process';
import { lstatSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { attempt, hashOf } from '../../core/index.js';
import { DEPENDENCY_FOLDERS, findRepository } from '../../workspace/index.js';
import { hasTestName, isConfiguration, isTest, mayHoldUnitTests } from './file-names.js';

const CACHES = ['.git', '__pycache__', 'site-packages', '.*_cache', '.cache', '.tox', '.nox', '.gradle', '.next'];
const BUILD_FOLDERS = ['build', 'dist', 'target', 'out', 'coverage', 'vendor'];

async function listFiles(root: string, options: string[], skipped: string[]): Promise<string[]> {
  const { rgPath } = await import('@vscode/ripgrep');
  const globs = [...DEPENDENCY_FOLDERS, ...CACHES, 'longhaul-c*-*', ...skipped].map((name) => `--glob=!${name}/`);
  const args = ['--no-config', '--files', '--hidden', '--no-messages', '--null', ...options, ...globs, '.'];
  return new Promise((resolve, reject) => {
    // ripgrep exits with 1 in an empty folder, and with 2 after it skips a folder that it cannot read.
    execFile(rgPath, args, { cwd: root, env: {}, maxBuffer: Infinity }, (error, output) =>
      error && typeof error.code !== 'number'
        ? reject(error)
        : resolve(output.split('\0').flatMap((path) => path.slice('./'.length) || [])),
    );
  });
}

/** Lists the files that are not ignored, installed or built. */
const listSources = (root: string): Promise<string[]> =>
  listFiles(
    root,
    findRepository(root) ? [] : ['--no-require-git', '--no-ignore-parent'],
    BUILD_FOLDERS.map((name) => `/${name}`),
  );

/** An ignored file counts only if its own name matches, since the other ignored files in a test folder are output. */
export async function listTestsAndConfiguration(root: string): Promise<string[]> {
  const [sources, all, top] = await Promise.all([
    listSources(root),
    listFiles(root, ['--no-ignore'], BUILD_FOLDERS),
    readdir(root, { withFileTypes: true }),
  ]);
  const links = top.filter((entry) => entry.isSymbolicLink()).map(({ name }) => name);
  return [
    ...new Set([
      ...sources.filter((path) => isTest(path) || isConfiguration(path) || mayHoldUnitTests(path)),
      ...[...all, ...links].filter((path) => hasTestName(path) || isConfiguration(path)),
    ]),
  ].sort();
}

/** Returns a hash that changes whenever a source file is written, added or removed. */
export async function fingerprintSources(root: string): Promise<string> {
  const stamps = (await listSources(root)).sort().map((path) => {
    const stats = attempt(() => lstatSync(join(root, path)));
    return `${path} ${stats?.size} ${stats?.ctimeMs}`;
  });
  return hashOf(stamps.join('\n'));
}
