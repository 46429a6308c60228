// The policy in the terms of @anthropic-ai/sandbox-runtime, which uses Seatbelt on macOS and bubblewrap on Linux.
import { existsSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isInside } from '../files/paths.js';
import { accessOf, isVisible, type Policy } from '../files/policy.js';
import { type Confines, cacheFolderOf, type Sandbox, trustedFolders } from './sandbox.js';

/** The last release that runs on Node 20. */
const PACKAGE = '@anthropic-ai/sandbox-runtime@0.0.78';
/** The library looks after the first two. On macOS the third leads to the name resolver. */
const LEFT_ALONE = ['/proc', '/dev', '/private/var/run'];
const PATTERN = /[*?[\]]/;

export interface Launcher {
  config: object;
  argv: readonly string[];
  temp: string;
  /** Where the library may look for the programs that it runs unconfined. */
  path: string;
}

/** The library has no order of rules. A denied write always wins, and an allowed read wins unless a deeper rule denies it. */
function filesystemOf(policy: Policy, temp: string, needed: readonly string[]) {
  const rules = policy.filter(({ path, access }) => accessOf(policy, path) === access && !LEFT_ALONE.includes(path));
  const paths = rules.map(({ path }) => path);
  const isWritable = (path: string) => accessOf(policy, path) === 'write';
  const isHidden = (path: string) => !isVisible(policy, path);
  // On Linux, to guard a path that is absent the library would put an empty file there, in the user's project.
  const canGuard = (path: string) => process.platform === 'darwin' || existsSync(path);
  return {
    allowWrite: [...paths.filter(isWritable), temp],
    denyWrite: paths.filter(
      (path) => !isWritable(path) && isWritable(dirname(path)) && !isInside(path, temp) && canGuard(path),
    ),
    denyRead: paths.filter(isHidden),
    allowRead: [
      ...paths.filter((path) => !isHidden(path) && isHidden(dirname(path))),
      ...needed.filter(isHidden),
      temp,
    ],
  };
}

function configOf(argv: readonly string[], { policy, temp, network }: Confines): object {
  const filesystem = filesystemOf(policy, temp, argv);
  const unfit = Object.values(filesystem)
    .flat()
    .find((path) => PATTERN.test(path));
  if (unfit) throw new Error(`sandbox-runtime would take ${unfit} for a pattern, since it holds one of * ? [ ]`);
  return {
    filesystem,
    // With no list of domains, the network is left open.
    network: network ? {} : { allowedDomains: [], allowLocalBinding: true, allowUnixSockets: filesystem.allowWrite },
    // macOS checks certificates in a service, which is a way out and so goes with the network.
    enableWeakerNetworkIsolation: network,
  };
}

export const sandboxRuntime: Sandbox = {
  name: 'sandbox-runtime',
  remapsTemp: false,
  launches(argv, confines) {
    const { policy, temp, env } = confines;
    const path = trustedFolders(confines).join(delimiter);
    const launcher: Launcher = { config: configOf(argv, confines), argv, temp, path };
    const caches = policy.flatMap(({ variable }) => (variable ? [[variable, cacheFolderOf(temp, variable)]] : []));
    return [
      {
        argv: [process.execPath, fileURLToPath(new URL('srt-launcher.mjs', import.meta.url)), JSON.stringify(launcher)],
        env: { ...env, ...Object.fromEntries(caches), TMPDIR: temp },
      },
    ];
  },
  installHint: `Install it beside Longhaul (npm install ${PACKAGE}, with -g if Longhaul is global). On Linux it needs bubblewrap too.`,
};
