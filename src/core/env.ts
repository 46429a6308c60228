import { homedir, userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import { LonghaulError } from './errors.js';

export type Env = Readonly<Record<string, string | undefined>>;

export function readSeconds(env: Env, name: string): number | undefined {
  const text = env[name]?.trim();
  if (!text) return undefined;
  const seconds = Number(text);
  if (Number.isFinite(seconds) && seconds >= 0) return seconds;
  throw new LonghaulError('invalid_setting', `${name} must be a number of seconds, not "${text}".`);
}

/** `homedir()` returns an empty HOME as it is, which would make every path beneath it relative. */
export const homeFolder = (env: Env): string => env.HOME || homedir() || userInfo().homedir;

/** Where the command keeps its journal and memory. */
export function stateFolder(env: Env): string {
  return resolve(env.LONGHAUL_HOME || join(env.XDG_STATE_HOME || join(homeFolder(env), '.local/state'), 'longhaul'));
}

/** Where the command looks for the user's settings. */
export function configFolder(env: Env): string {
  return resolve(env.XDG_CONFIG_HOME || join(homeFolder(env), '.config'), 'longhaul');
}
