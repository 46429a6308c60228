// Finds the entries in git's configuration that run a program. Git parses each file alone, outside any repository.
import { spawnSync } from 'node:child_process';
import { dirname, join, resolve } from 'node:path';
import { homeFolder } from '../../core/index.js';
import type { EnvVars } from '../isolation/run-git.js';
import { readText } from './entries.js';

export type Entry = [key: string, value: string];

const INCLUDE = /^include(if\..*)?\.path$/;
const RUNS = new RegExp(
  `^(${String.raw`core\.(hookspath|fsmonitor|editor|pager|sshcommand|askpass|gitproxy|alternaterefscommand)
    filter\..*\.(clean|smudge|process) diff\.(external|.*\.(command|textconv)) merge\..*\.driver credential\.(.*\.)?helper
    gpg\.(.*\.)?(program|defaultkeycommand) sequence\.editor pager\..* interactive\.difffilter (diff|merge)tool\..*\.(cmd|path)
    remote\..*\.(uploadpack|receivepack) (hook|trailer)\..*\.(command|cmd) init\.templatedir`.replace(/\s+/g, '|')})$`,
);
/** Most files hold none of these words, and git is not started for them. */
const MAY_RUN =
  /include|hook|fsmonitor|editor|pager|command|askpass|proxy|filter|diff|driver|helper|program|cmd|tool|pack\s*=|template/i;
const SWITCH = /^(true|false|yes|no|on|off|0|1|)$/i;
const MAX_REMEMBERED = 1000;
const TIMEOUT_MS = 10_000;

/** Caches the parsed entries by the text of the file. */
const parsed = new Map<string, Entry[]>();

const gitConfig = (args: string[], env: EnvVars, input?: string) =>
  spawnSync('git', ['config', ...args], {
    cwd: '/',
    env: { PATH: env.PATH, GIT_CONFIG_NOSYSTEM: '1' },
    input,
    encoding: 'utf8',
    timeout: TIMEOUT_MS,
  });

/** The file's includes, and its entries that name a program or a folder of hooks. */
export function readExecutableEntries(file: string, env: EnvVars): Entry[] {
  const text = readText(file);
  if (!MAY_RUN.test(text)) return [];
  const known = parsed.get(text);
  if (known) return known;
  const { stdout, error } = gitConfig(['--file', '-', '--no-includes', '--list', '-z'], env, text);
  if (error) return [];
  const entries = stdout
    .split('\0')
    .map((record): Entry => [record.replace(/\n.*/s, ''), record.replace(/^[^\n]*\n?/, '')])
    .filter(([key, value]) => (RUNS.test(key) || INCLUDE.test(key)) && !SWITCH.test(value));
  if (parsed.size >= MAX_REMEMBERED) parsed.clear();
  parsed.set(text, entries);
  return entries;
}

export const removeEntry = (file: string, [key, value]: Entry, env: EnvVars): boolean =>
  gitConfig(['--file', file, '--unset-all', key, `^${value.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$`], env).status ===
  0;

export const resolveUserPath = (folder: string, path: string, env: EnvVars): string =>
  resolve(
    folder,
    path.replace(/^~(?=\/|$)/, () => homeFolder(env)),
  );

/** The files of the system's and the user's configuration. */
export function sharedConfigFiles(env: EnvVars): string[] {
  const home = homeFolder(env);
  return [
    ...['/etc', '/usr/local/etc', '/opt/homebrew/etc'].map((folder) => join(folder, 'gitconfig')),
    join(home, '.gitconfig'),
    join(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/config'),
    ...[env.GIT_CONFIG_SYSTEM, env.GIT_CONFIG_GLOBAL].flatMap((path) => (path ? resolve(path) : [])),
  ];
}

/** Reads `files` and all that they include. A conditional include counts, since its condition may come to hold. */
export function readConfig(files: readonly string[], env: EnvVars): { included: string[]; entries: Entry[] } {
  const queue = new Set(files);
  const entries: Entry[] = [];
  for (let at = 0; at < Number(env.GIT_CONFIG_COUNT); at++) {
    const key = env[`GIT_CONFIG_KEY_${at}`]?.toLowerCase();
    if (key === undefined) break;
    if (RUNS.test(key)) entries.push([key, env[`GIT_CONFIG_VALUE_${at}`] ?? '']);
  }
  for (const file of queue) {
    for (const [key, value] of readExecutableEntries(file, env)) {
      if (INCLUDE.test(key)) queue.add(resolveUserPath(dirname(file), value, env));
      else entries.push([key, value]);
    }
  }
  return { included: [...queue].filter((file) => !files.includes(file)), entries };
}
