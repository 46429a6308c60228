// The code surface. A candidate is a patch on one commit, and is applied without changing the user's repository.
import { isUtf8 } from 'node:buffer';
import { mkdir, readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { codeOf, type Env, LonghaulError, messageOf, withoutSecrets } from '../../core/index.js';
import { findRepository, Git, gitEnv, isInside, realPathOf, resolveFolder } from '../../workspace/index.js';
import type { Subject } from '../eval/index.js';
import { asRead, readLiveFile, refusal } from './live-file.js';
import { inTemp } from './scratch.js';
import type { Change, OpenSurface } from './types.js';

type Code = NonNullable<Subject['code']>;

/** A patch to these paths would change the agent's settings rather than its code. */
const SETTINGS = /(^|\/)(\.longhaul|\.mcp\.json)(\/|$)/i;

const gitIn = (top: string, env: Env) => new Git(top, gitEnv(withoutSecrets(env), [top]));

/** Runs `work` with the commit read into a temporary index. New objects are kept out of the repository. */
const atCommit = <T>({ repository, commit }: Code, env: Env, work: (git: Git) => Promise<T>) =>
  inTemp(async (folder) => {
    const plain = gitIn(repository, env);
    const objects = resolve(repository, await plain.line(['rev-parse', '--git-path', 'objects']));
    await mkdir(join(folder, 'objects'));
    const git = plain.with({
      GIT_INDEX_FILE: join(folder, 'index'),
      GIT_OBJECT_DIRECTORY: join(folder, 'objects'),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects),
    });
    await git.run(['-c', 'core.splitIndex=false', 'read-tree', commit]);
    return work(git);
  });

/** `record` is `:MODE MODE BLOB BLOB STATUS`, from `git diff-index`. */
async function readChange(git: Git, name: string, record: string): Promise<Change> {
  const [oldMode = '', newMode = '', ...blobs] = record.slice(1).split(' ');
  if (!/^(100644 100644|100755 100755|000000 100644|100(644|755) 000000)$/.test(`${oldMode} ${newMode}`))
    throw refusal(`${name}: a patch may not touch links or submodules, or make a file executable.`);
  const [before = null, after = null] = await Promise.all(
    blobs.slice(0, 2).map(async (blob) => {
      if (/^0+$/.test(blob)) return null;
      const bytes = await git.run(['cat-file', 'blob', blob]);
      if (!isUtf8(bytes) || bytes.includes(0)) throw refusal(`${name}: a patch may change only UTF-8 text.`);
      return bytes.toString();
    }),
  );
  const path = join(git.cwd, name);
  const live = await readFile(path, 'utf8').catch(() => null);
  if (live === before) return { path, before, after };
  if (live === null || before === null || asRead(live) !== asRead(before))
    throw refusal(`${name} has changes that are not committed. Commit them, and search again.`);
  // The live file differs from the commit only in how it is saved, such as line ends that git converted.
  return after === null ? { path, before: live, after } : (await readLiveFile(path)).changeTo(asRead(after));
}

/** `others` are the files of the suite and of the profile, which no patch may change. */
export async function codeSurface(
  folder: string,
  given: Subject,
  others: readonly string[],
  env: Env,
): Promise<OpenSurface> {
  const repository = findRepository(resolveFolder(folder))?.top;
  const commit = repository && (await gitIn(repository, env).attempt(['rev-parse', '--verify', 'HEAD^{commit}']));
  if (!repository || !commit)
    throw new LonghaulError(
      'invalid_surface',
      `To search code, ${resolve(folder)} must be in a git repository with a commit.`,
    );
  const code = { repository, commit };
  const isOther = (name: string) =>
    SETTINGS.test(name) || others.some((other) => isInside(realPathOf(other), realPathOf(join(repository, name))));
  return {
    name: 'code',
    baseline: { ...given, code },
    current: '',
    realize: (patch) =>
      atCommit(code, env, async (git) => {
        await git.run(['apply', '--cached', '--whitespace=nowarn', '-'], patch).catch((error: unknown) => {
          throw codeOf(error) === 'git_failed' ? refusal(`It does not apply to ${commit}: ${messageOf(error)}`) : error;
        });
        const listing = await git.run(['diff-index', '--cached', '--no-renames', '-z', commit]);
        const changes: Change[] = [];
        for (const [, record = '', name = ''] of listing.toString().matchAll(/([^\0]+)\0([^\0]+)\0/g)) {
          if (isOther(name))
            throw refusal(`${name} belongs to the suite, the profile or the settings, not to the code.`);
          changes.push(await readChange(git, name, record));
        }
        return { subject: { ...given, code: { ...code, patch } }, changes };
      }),
  };
}
