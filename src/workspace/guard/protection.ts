// What in a workspace would run unasked outside the sandbox, and so may be changed by neither commands nor file tools.
import { dirname, relative } from 'node:path';
import { type Env, stateFolder, withoutSecrets } from '../../core/index.js';
import { ancestorsOf, isInside } from '../files/paths.js';
import { accessOf, type Policy } from '../files/policy.js';
import { topOf } from '../files/repository.js';
import { Git, gitEnv, type Variables } from '../isolation/run-git.js';
import { FolderScan } from './scan.js';
import { SETTINGS } from './settings.js';
import { allTargets, fixedTargets, type Targets } from './targets.js';

/** Covers the repositories that do not exist yet. */
const GIT_CONTROL = /(^|\/)\.git($|\/(.*\/)?(hooks(\/|$)|(config|config\.worktree|commondir|gitdir)$))/i;

/** Each costs a process before the turn's first command. The nearest come first. */
const MAX_REPOSITORIES = 50;

/** It does no work until it is asked something, so a turn that only reads pays nothing for it. */
export class Protection {
  readonly #given: Env;
  #env: Variables | undefined;
  #scan: FolderScan | undefined;
  #marked: string[] | undefined;
  #commits: Promise<string> | undefined;

  constructor(
    readonly root: string,
    readonly policy: Policy,
    env: Env,
  ) {
    this.#given = env;
  }

  /** The environment for git. It holds no key, and no program of the project is on its path. */
  get env(): Variables {
    if (this.#env) return this.#env;
    const given = withoutSecrets(this.#given);
    const config = Object.entries(given).filter(([name]) => name.startsWith('GIT_CONFIG_'));
    this.#env = {
      ...gitEnv(given, [this.root]),
      ...Object.fromEntries(config),
      LONGHAUL_HOME: stateFolder(this.#given),
    };
    return this.#env;
  }

  readonly isWritable = (path: string): boolean => accessOf(this.policy, path) === 'write';

  /** Whether a real path in the working directory is protected. */
  covers(path: string): boolean {
    const name = `/${relative(this.root, path).toLowerCase()}/`;
    if (GIT_CONTROL.test(name.slice(1, -1)) || SETTINGS.some((setting) => name.includes(`/${setting}/`))) return true;
    const above = ancestorsOf(dirname(path)).filter((folder) => isInside(this.root, folder));
    const { paths, configs, pointers } = allTargets(this.root, this.#withTop(above), this.env, this.isWritable);
    const fold = (each: string) => (process.platform === 'linux' ? each : each.toLowerCase());
    return [...paths, ...configs, ...pointers].some((target) => isInside(fold(target), fold(path)));
  }

  /** Every target, and whether the project was small enough to be searched whole. */
  async targets(): Promise<Targets & { isComplete: boolean }> {
    const { marked, isComplete } = await this.#scanned();
    this.#marked = marked;
    return { ...allTargets(this.root, this.#withTop(marked), this.env, this.isWritable), isComplete };
  }

  /** The targets that are known by their names. With `nested`, those in the folders beneath the root too. */
  async fixedTargets(nested: boolean): Promise<Targets> {
    return fixedTargets(this.root, this.#withTop(nested ? (await this.#scanned()).marked : []));
  }

  /** The commits in the repositories' refs, reflogs and stashes when this was first asked, one a line. */
  commits(): Promise<string> {
    this.#commits ??= this.#listCommits();
    return this.#commits;
  }

  async #listCommits(): Promise<string> {
    const tops = this.#withTop(this.#marked ?? (await this.#scanned()).marked).filter(
      (folder) => topOf(folder) === folder,
    );
    const tips = ['rev-list', '--no-walk', '--ignore-missing', '--all', '--reflog'];
    const lists = tops.slice(0, MAX_REPOSITORIES).map((top) => new Git(top, this.env).line(tips).catch(() => ''));
    // Git stops reading commits at an empty line.
    return (await Promise.all(lists)).filter(Boolean).join('\n');
  }

  #withTop(folders: readonly string[]): string[] {
    return [...new Set([topOf(this.root) ?? this.root, this.root, ...folders])];
  }

  #scanned(): ReturnType<FolderScan['run']> {
    const closed = this.policy.map(({ path }) => path).filter((path) => !this.isWritable(path));
    this.#scan ??= new FolderScan(this.root, new Set(closed));
    return this.#scan.run();
  }
}
