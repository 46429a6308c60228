// A turn's commands, and the shells that they run in.
import { lstatSync, mkdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { LonghaulError, messageOf } from '../../core/index.js';
import { Guard } from '../guard/guard.js';
import type { Protection } from '../guard/protection.js';
import type { Launch, Sandbox, SandboxSpec } from '../sandbox/sandbox.js';
import type { Command } from './command.js';
import { type Observer, startObserved } from './observed.js';
import { Shell, SUPERVISOR } from './supervisor-client.js';

/** What a command may reach: the sandbox, the sandbox with the network, or the whole machine. */
export type SandboxLevel = 'sandbox' | 'network' | 'machine';

/** Each level has a shell, and a second one for the commands in which git may change protected files. */
type ShellKind = SandboxLevel | `${SandboxLevel} for git`;

/** Nobody is there to page through output or answer a prompt. */
const UNATTENDED = {
  TERM: 'dumb',
  NO_COLOR: '1',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
};

const require = createRequire(import.meta.url);
/** package.json maps this name, so it leads to the compiled program from the library and from the command's bundle. */
const janitorPath = () => require.resolve('#janitor');

function makePrivateFolder(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const parent = lstatSync(dirname(path));
  if (!parent.isDirectory() || parent.uid !== (process.getuid?.() ?? parent.uid)) {
    throw new LonghaulError('temp_not_private', `${dirname(path)} belongs to another user. Remove it, or set TMPDIR.`);
  }
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

export class Commands {
  readonly #shells = new Map<ShellKind, Shell>();
  readonly #opening = new Map<ShellKind, Promise<Shell>>();
  readonly #commands = new Map<string, Command>();
  readonly #observed = new Set<Command>();
  /** There is no guard if the working directory is read-only. */
  readonly #guard: Guard | undefined;
  #newest: string | undefined;
  #closed = false;

  constructor(
    readonly sandbox: Sandbox,
    private readonly spec: Omit<SandboxSpec, 'network'>,
    private readonly protection: Protection,
    private readonly observer?: Observer,
  ) {
    const sandboxes = () =>
      [...this.#shells].flatMap(([kind, { alive, pid }]) => (kind !== 'machine' && alive && pid ? pid : []));
    if (protection.isWritable(protection.root))
      this.#guard = new Guard(protection, janitorPath(), observer ? () => undefined : sandboxes);
  }

  /** Makes sure that commands can start. Throws `sandbox_unavailable` if `level` needs a sandbox and none starts. */
  async prepare(level: SandboxLevel, forGit = false): Promise<Shell> {
    const kind: ShellKind = forGit ? `${level} for git` : level;
    const shell = this.#shells.get(kind);
    if (shell?.alive && !this.#opening.has(kind)) return shell;
    const opening = this.#opening.get(kind) ?? this.#open(kind, level).finally(() => this.#opening.delete(kind));
    this.#opening.set(kind, opening);
    return opening;
  }

  async start(id: string, line: string, cwd: string, level: SandboxLevel): Promise<Command> {
    const confined = level !== 'machine';
    const forGit = confined && ((await this.#guard?.isForGit(line)) ?? false);
    const shell = await this.prepare(level, forGit);
    const release = await this.#guard?.beginCommand(line, { confined, forGit });
    const command = this.observer
      ? await startObserved(this.observer, shell.launch, { id, line, cwd }).catch(async (error: unknown) => {
          await release?.();
          throw error;
        })
      : shell.start(id, line, cwd);
    if (release) command.beforeEnd(release);
    if (this.observer) this.#observed.add(command);
    if (this.observer && this.#closed) await command.stop('interrupted');
    this.#commands.set(id, command);
    this.#newest = id;
    return command;
  }

  /** Finds a command by its id, or the newest command if no id is given. */
  find(id = this.#newest): { id: string; command: Command } | undefined {
    const command = id === undefined ? undefined : this.#commands.get(id);
    return id && command ? { id, command } : undefined;
  }

  /** Returns a new set of commands that shares no process with this one and has no observer. */
  apart(): Commands {
    return new Commands(this.sandbox, this.spec, this.protection);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([
      ...[...this.#shells.values()].map((shell) => shell.close()),
      ...[...this.#observed].filter(({ exit }) => !exit).map((command) => command.stop('interrupted')),
    ]);
    await this.#guard?.close();
    for (const command of this.#commands.values()) command.discardOutput();
  }

  async #open(kind: ShellKind, level: SandboxLevel): Promise<Shell> {
    const { temp } = this.spec;
    makePrivateFolder(temp);
    const env = { ...this.spec.env, ...UNATTENDED };
    if (level === 'machine') return this.#firstThatStarts(kind, [{ argv: SUPERVISOR, env: { ...env, TMPDIR: temp } }]);
    const rules = [...this.spec.policy, ...((await this.#guard?.rules(kind !== level)) ?? [])];
    const policy = rules.sort((a, b) => a.path.length - b.path.length);
    try {
      return await this.#firstThatStarts(
        kind,
        this.sandbox.launches(SUPERVISOR, { ...this.spec, policy, env, network: level === 'network' }),
      );
    } catch (error) {
      if (this.#closed) throw error;
      throw new LonghaulError(
        'sandbox_unavailable',
        `No sandbox can start (${messageOf(error)}). ${this.sandbox.installHint}`,
      );
    }
  }

  /** Each shell is registered before it is ready, so that an interrupt during its start still closes it. */
  async #firstThatStarts(kind: ShellKind, launches: Launch[]): Promise<Shell> {
    let failure: unknown;
    for (const launch of launches) {
      if (this.#closed) throw new LonghaulError('interrupted', 'The turn has ended.');
      const shell = new Shell(launch);
      this.#shells.set(kind, shell);
      try {
        await shell.ready;
        return shell;
      } catch (error) {
        failure = error;
      }
    }
    throw failure;
  }
}
