// Decides which paths in a workspace are protected: those that would run automatically outside the sandbox, such as git
// hooks. Neither commands nor file tools may change them.
import { dirname, relative } from 'node:path';
import { type Env, stateFolder, withoutSecrets } from '../../core/index.js';
import { ancestorsOf, isInside } from '../files/paths.js';
import { accessOf, type Policy } from '../files/policy.js';
import { findWorkTreeTop } from '../files/repository.js';
import { type EnvVars, Git, gitEnv } from '../isolation/run-git.js';
import { FolderScan } from './scan.js';
import { SETTINGS } from './settings.js';
import { allTargets, fixedTargets, type Targets } from './targets.js';

/** Matches git's hooks and configuration by name, which also covers repositories that do not exist yet. */
const GIT_CONTROL = /(^|\/)\.git($|\/(.*\/)?(hooks(\/|$)|(config|config\.worktree|commondir|gitdir)$))/i;

/** Each repository costs one git process before the turn's first command. The nearest ones are taken first. */
const MAX_REPOSITORIES = 50;

/** All work is done on first use, so a turn that only reads pays nothing for protection. */
export class Protection {
  readonly #given: Env;
  #env: EnvVars | undefined;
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
  get env(): EnvVars {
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

  /** Lists the targets that are known by their names. `nested` adds those in the folders beneath the root. */
  async fixedTargets(nested: boolean): Promise<Targets> {
    return fixedTargets(this.root, this.#withTop(nested ? (await this.#scanned()).marked : []));
  }

  /** Returns the commits in the repositories' refs, reflogs and stashes, one a line, as they were at the first call. */
  commits(): Promise<string> {
    this.#commits ??= this.#listCommits();
    return this.#commits;
  }

  async #listCommits(): Promise<string> {
    const tops = this.#withTop(this.#marked ?? (await this.#scanned()).marked).filter(
      (folder) => findWorkTreeTop(folder) === folder,
    );
    const tips = ['rev-list', '--no-walk', '--ignore-missing', '--all', '--reflog'];
    const lists = tops.slice(0, MAX_REPOSITORIES).map((top) => new Git(top, this.env).line(tips).catch(() => ''));
    // Git stops reading commits at an empty line.
    return (await Promise.all(lists)).filter(Boolean).join('\n');
  }

  #withTop(folders: readonly string[]): string[] {
    return [...new Set([findWorkTreeTop(this.root) ?? this.root, this.root, ...folders])];
  }

  #scanned(): ReturnType<FolderScan['run']> {
    const closed = this.policy.map(({ path }) => path).filter((path) => !this.isWritable(path));
    this.#scan ??= new FolderScan(this.root, new Set(closed));
    return this.#scan.run();
  }
}
