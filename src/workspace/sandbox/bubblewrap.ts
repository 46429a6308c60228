import { accessSync, constants, cpSync, mkdtempSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { attempt } from '../../core/index.js';
import { ancestorsOf, isInside, realPathOf } from '../files/paths.js';
import { accessOf, isShims, isVisible, type Policy, type Rule, TEMP, tempPathOf } from '../files/policy.js';
import { type Confines, cacheFolderOf, type Launch, type Sandbox, trustedFolders } from './sandbox.js';

const ISOLATION = [
  '--die-with-parent',
  '--new-session',
  '--unshare-user-try',
  '--unshare-pid',
  '--unshare-ipc',
  '--cap-drop',
  'ALL',
];
/** The sandbox has its own of these. */
const REPLACED = ['/proc', '/dev'];

function findProgram(confines: Confines): string {
  for (const folder of trustedFolders(confines)) {
    const program = realPathOf(join(folder, 'bwrap'));
    try {
      accessSync(program, constants.X_OK);
      if (accessOf(confines.policy, program) !== 'write') return program;
    } catch {
      // Not in this folder.
    }
  }
  throw new Error(
    process.platform === 'linux' ? 'bwrap is not installed' : `there is no sandbox for ${process.platform}`,
  );
}

function kindOf(path: string): 'folder' | 'file' | undefined {
  try {
    return statSync(path).isDirectory() ? 'folder' : 'file';
  } catch {
    return undefined;
  }
}

/** A folder that takes new files, and shows the old ones read-only. */
function standInFor(folder: string): string[] {
  const paths = readdirSync(folder).map((name) => join(folder, name));
  return ['--tmpfs', folder, ...paths.flatMap((path) => ['--ro-bind-try', path, path])];
}

/**
 * Mounts a writable folder so that the folders above its read-only paths cannot be renamed, which would free those
 * paths. Linux refuses to rename a mount point even when another mount covers it, and covered ones do not keep
 * files from being moved between folders.
 */
function writable(folder: string, policy: Policy): string[] {
  const closed = policy.filter(({ path, access }) => access !== 'write' && isInside(folder, path) && kindOf(path));
  const above = new Set(closed.flatMap(({ path }) => ancestorsOf(dirname(path))));
  const pins = [...above].filter((path) => path !== folder && isInside(folder, path));
  const bind = ['--bind', folder, folder];
  return pins.length ? [...bind, ...pins.flatMap((path) => ['--ro-bind-try', path, path]), ...bind] : bind;
}

/** A read-only mount does not keep commands from connecting to a Unix socket, and its server is outside the sandbox. */
function socketsInSight(policy: Policy): Rule[] {
  const bound = attempt(() => readFileSync('/proc/net/unix', 'utf8'))?.match(/(?<=^\S+(?: +\w+){6} )\/.*/gm) ?? [];
  return [...new Set(bound)]
    .filter((path) => attempt(() => statSync(path).isSocket()))
    .map((path): Rule => ({ path: realPathOf(path), access: 'hidden' }))
    .filter(({ path }) => accessOf(policy, path) === 'read');
}

function copyIn(temp: string, folder: string): string {
  const copy = mkdtempSync(join(temp, '.copy-'));
  cpSync(folder, copy, { recursive: true, verbatimSymlinks: true });
  return copy;
}

function launch(
  program: string,
  argv: Launch['argv'],
  { policy, temp, network, env, links = [] }: Confines,
  overlays: boolean,
): Launch {
  const mounts = ['--ro-bind', '/', '/', '--proc', '/proc', '--dev', '/dev'];
  const sealed = new Set<string>();
  const tempPath = tempPathOf(policy) ?? TEMP;
  const redirects: Record<string, string> = { TMPDIR: tempPath };
  // Version managers such as fnm put links on PATH that lie under /run or /tmp, out of the sandbox's sight.
  const reachable = (folder: string) =>
    isAbsolute(folder) && !isVisible(policy, folder) ? realPathOf(folder) : folder;
  if (env.PATH) redirects.PATH = env.PATH.split(delimiter).map(reachable).join(delimiter);
  const needed = argv
    .filter((path) => isAbsolute(path) && !isVisible(policy, path))
    .map((path): Rule => ({ path, access: 'read' }));

  for (const { path, access, variable } of [...policy, ...needed, ...(network ? [] : socketsInSight(policy))]) {
    const kind = kindOf(path);
    if (access === 'scratch') {
      if (overlays && kind === 'folder') mounts.push('--overlay-src', path, '--tmp-overlay', path);
      else if (variable) redirects[variable] = cacheFolderOf(tempPath, variable);
      else if (kind === 'folder' && isShims(path)) mounts.push(...standInFor(path));
    } else if (!kind || REPLACED.includes(path)) {
      continue;
    } else if (access === 'temp') {
      mounts.push('--bind', temp, path);
    } else if (access === 'copy') {
      mounts.push('--bind', copyIn(temp, path), path);
    } else if (access !== 'hidden') {
      mounts.push(...(access === 'write' ? writable(path, policy) : ['--ro-bind-try', path, path]));
      sealed.delete(path);
    } else if (isVisible(policy, dirname(path))) {
      mounts.push(...(kind === 'file' ? ['--ro-bind', '/dev/null', path] : ['--tmpfs', path]));
      if (kind === 'folder') sealed.add(path);
    }
  }
  for (const link of links) {
    if (accessOf(policy, link) === 'temp') mounts.push('--ro-bind-try', realPathOf(link), link);
  }
  const seals = [...sealed].flatMap((path) => ['--remount-ro', path]);
  return {
    argv: [
      program,
      ...ISOLATION,
      ...(network ? [] : ['--unshare-net']),
      ...mounts,
      ...seals,
      '--chdir',
      '/',
      '--',
      ...argv,
    ],
    env: { ...env, ...redirects },
  };
}

export const bubblewrap: Sandbox = {
  name: 'bubblewrap',
  remapsTemp: true,
  // Overlays need bubblewrap 0.11 and Linux 5.11. Without them, package caches start empty in the temp folder.
  launches: (argv, confines) =>
    [true, false].map((overlays) => launch(findProgram(confines), argv, confines, overlays)),
  installHint:
    'On Linux, install bubblewrap (apt install bubblewrap, dnf install bubblewrap) and allow unprivileged user namespaces.',
};
