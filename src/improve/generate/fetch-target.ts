// Gets a target's files, and runs none of its code.
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { clip, type Env, findSecretValues, LonghaulError, messageOf, scrub } from '../../core/index.js';
import { runCheck } from '../../tools/index.js';
import { Git, gitEnv, walk } from '../../workspace/index.js';
import { readFiles } from '../eval/files.js';
import type { Files } from '../eval/index.js';
import type { Target } from './target.js';

const TIMEOUT_SECS = 900;

/**
 * A parsed name and version hold no shell syntax. pip takes only wheels, because building from source runs the
 * package's code.
 */
const INSTALL = {
  npm: `npm install --prefix . --ignore-scripts --no-bin-links --no-save --no-package-lock --no-audit --no-fund \
--no-update-notifier --git=false --`,
  pypi: `python3 -m pip install --target vendor --only-binary :all: --no-compile --no-input --quiet \
--disable-pip-version-check --`,
};

/**
 * This runs outside the sandbox, where git has the user's logins. It is safe, since a commit brings no hooks or
 * configuration.
 */
async function checkOut({ name, pin, folder }: Target, root: string, env: Env): Promise<void> {
  const variables = Object.fromEntries(Object.entries(env).flatMap(([key, value]) => (value ? [[key, value]] : [])));
  const reach = { GIT_ALLOW_PROTOCOL: 'file:git:http:https:ssh', GIT_TERMINAL_PROMPT: '0' };
  const git = new Git(join(root, folder), { ...gitEnv(variables, [root]), ...reach });
  await mkdir(git.cwd);
  await git.run(['init', '--quiet']);
  // Some servers give a commit only as part of a branch.
  if ((await git.attempt(['fetch', '--quiet', '--depth=1', '--', name, pin])) === undefined)
    await git.run(['fetch', '--quiet', '--', name, '+refs/*:refs/fetched/*']);
  if ((await git.attempt(['cat-file', '-t', pin])) !== 'commit') throw new Error('it has no such commit.');
  await git.run(['-c', 'core.autocrlf=false', 'checkout', '--quiet', '--detach', pin]);
}

/**
 * Returns the files of the target and its dependencies, by their workspace paths. `root` is an empty folder to work in.
 */
export async function fetchTarget(target: Target, root: string, env: Env, signal: AbortSignal): Promise<Files> {
  const { kind, label, folder } = target;
  try {
    if (kind === 'git') await checkOut(target, root, env);
    else {
      const workspace = { root, allowNetwork: true, extensions: {} };
      const line = `${INSTALL[kind]} '${label}'`;
      const { passed, feedback } = await runCheck(workspace, line, { env, signal, timeoutSecs: TIMEOUT_SECS });
      if (!passed) throw new Error(feedback.slice(feedback.indexOf('\n')));
    }
    // This lock file is removed because it records the registry's address.
    await rm(join(root, 'node_modules/.package-lock.json'), { force: true });
    // A link could lead to any file of this machine, which would then be copied into the case.
    for (const { path, type } of walk(root, { followLinks: false }))
      if (type.isSymbolicLink()) await rm(join(root, path));
    const files = Object.entries(await readFiles(join(root, folder), new Set()));
    if (!files.length) throw new Error('it has no files.');
    return Object.fromEntries(files.map(([path, content]) => [`${folder}/${path}`, content]));
  } catch (error) {
    signal.throwIfAborted();
    const why = clip(scrub(messageOf(error), findSecretValues(env)), 1000);
    throw new LonghaulError('target_unavailable', `Cannot fetch ${label}: ${why}`);
  }
}
