import { delimiter, isAbsolute, join } from 'node:path';
import { realPathOf } from '../files/paths.js';
import { accessOf, type Policy } from '../files/policy.js';

export interface Confines {
  policy: Policy;
  /** The folder that commands see as their temp folder. */
  temp: string;
  network: boolean;
  /** The environment for commands, already free of keys. */
  env: Record<string, string>;
  /** Links to folders that must lead where they do, even if the place of the link is out of sight. */
  links?: readonly string[];
}

export interface Launch {
  argv: [program: string, ...args: string[]];
  env: Record<string, string>;
}

/** Confines one program, and with it every command that the program starts. */
export interface Sandbox {
  name: string;
  /** Whether commands see their temp folder at /tmp. If not, only `TMPDIR` leads there. */
  remapsTemp: boolean;
  /** Ways to run `argv` within `confines`, best first. Throws, with the cause, if there is none. */
  launches(argv: Launch['argv'], confines: Confines): Launch[];
  /** What to tell a user on whose machine it does not start. */
  installHint: string;
}

/** PATH without the folders that the agent can write, such as the `node_modules/.bin` that npx puts first. */
export const trustedFolders = ({ env, policy }: Confines): string[] =>
  (env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && accessOf(policy, realPathOf(folder)) !== 'write');

/** Where a package cache goes when writes cannot be layered over the user's own. */
export const cacheFolderOf = (temp: string, variable: string): string => join(temp, '.cache', variable);
