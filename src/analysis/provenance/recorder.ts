// Watches each command of a step, and logs what it did before the agent gets its result. The log is outside the step's
// folder and the tracer is outside the sandbox, so the agent can alter neither.
import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { type FileHandle, mkdir, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { byCodeUnit, type Env, findSecretValues, queue, scrub } from '../../core/index.js';
import { isInside, type Observer, realPathOf, type WorkspaceOptions } from '../../workspace/index.js';
import { type Environment, environmentWorkspace, requiredPaths } from '../environment/index.js';
import { store } from '../stored.js';
import { type Attribution, attribute, attributeWithoutTrace, type Execution } from './attribute.js';
import { type Entries, hashEntry, hashFiles, listFolders, readRegular } from './files.js';
import {
  type FileVersion,
  folderOfStep,
  INPUTS,
  isScript,
  isUnder,
  type LoggedCommand,
  logOfStep,
  type Run,
  readLog,
} from './records.js';
import { softwareFromScript, softwareFromTrace } from './software.js';
import { parseTrace, tracerFor } from './strace.js';

export interface StepWorkspaceOptions {
  dir: string;
  step: string;
  environment: Environment;
  sandbox?: boolean;
  /** Further folders that scripts may read, such as references. */
  readOnly?: readonly string[];
  env?: Env;
}

/** Everything that was observed of one command. */
interface Observation extends Attribution {
  traced: boolean;
  before: Entries;
  after: Entries;
}

/** Matches the paths of software, its settings and its caches. They are recorded as versions, not as inputs. */
const SOFTWARE =
  /^\/(usr|lib\w*|s?bin|etc|proc|sys|dev|run|nix|snap|var\/(lib|cache))\/|\/\.|\/(site|dist)-packages\/|\.(so[.\d]*|pyc)$/;
const MAX_DRAFT_BYTES = 256 * 1024;
const TEMP = /^(\/var)?\/tmp\//;
const KILLED = 'A script was still running when its command ended, and was stopped. Use background=true rather than &.';

/** Opens a file and unlinks it at once, so that nothing else can open it by name and no crash leaves it behind. */
async function openUnlinkedFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `longhaul-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  await rm(path);
  return file;
}

class Recorder {
  readonly #serially = queue();
  readonly #folder: string;
  readonly #software: string[];

  constructor(private readonly options: StepWorkspaceOptions) {
    this.#folder = folderOfStep(options.step);
    this.#software = requiredPaths(options.environment).folders;
  }

  readonly observe: Observer = async (line, cwd) => {
    const { dir, step, env = process.env } = this.options;
    const root = join(dir, this.#folder);
    const before = await hashFiles(dir, this.#folder);
    const drafts = await this.#readScripts(before);
    const folders = listFolders(root).filter((folder) => !/^(output|figures|scripts)$/.test(folder));
    const start = {
      command: scrub(line, findSecretValues(env)),
      cwd: relative(root, cwd) || '.',
      folders,
      startedAt: new Date().toISOString(),
    };
    const tracer = tracerFor(env);
    const trace = tracer && (await openUnlinkedFile());
    return {
      wrapper: trace && tracer(`/proc/${process.pid}/fd/${trace.fd}`),
      end: async ({ code, wrapped }) => {
        const endedAt = new Date().toISOString();
        const processes = await parseTrace(wrapped && trace ? trace.readLines() : []).finally(() => trace?.close());
        const after = await hashFiles(dir, this.#folder);
        const changed = [...after.keys()].filter((path) => before.get(path)?.stamp !== after.get(path)?.stamp);
        const absolute = (path: string) => join(dir, path);
        const scripts = new Set([...after.keys()].filter((path) => isScript(step, path)).map(absolute));
        const seen = attribute(line, processes, (path) => scripts.has(path));
        const attribution = seen ?? attributeWithoutTrace(line, code, [...scripts], changed.map(absolute));
        const effects = await this.#effects({ ...attribution, traced: Boolean(seen), before, after }, changed);
        const edited = effects.runs.length ? drafts.filter(({ path }) => changed.includes(path)) : [];
        if (changed.length) await this.#log({ ...start, drafts: edited, endedAt, ...effects });
        return code === 0 && effects.runs.some(({ exit }) => exit === undefined) ? KILLED : undefined;
      },
    };
  };

  #log(command: LoggedCommand): Promise<void> {
    const { dir, step } = this.options;
    return this.#serially(async () =>
      store(dir, logOfStep(step), { format: 1, commands: [...(await readLog(dir, step)), command] }),
    );
  }

  async #readScripts(entries: Entries): Promise<LoggedCommand['drafts']> {
    const { dir, step } = this.options;
    const drafts: LoggedCommand['drafts'] = [];
    for (const path of entries.keys()) {
      const bytes = isScript(step, path) && (await readRegular(join(dir, path), MAX_DRAFT_BYTES));
      if (bytes && isUtf8(bytes)) drafts.push({ path, text: String(bytes) });
    }
    return drafts;
  }

  async #effects(
    observation: Observation,
    changed: string[],
  ): Promise<Pick<LoggedCommand, 'traced' | 'runs' | 'writes'>> {
    const { traced, executions, writes, after } = observation;
    const { dir } = this.options;
    /** A file with no write of its own may have been moved here with its folder, so the folder's write counts. */
    const writeOf = (path: string): ReturnType<typeof writes.get> =>
      writes.get(path) ?? (isInside(dir, dirname(path)) ? writeOf(dirname(path)) : undefined);
    const writtenBy = (execution: Execution | undefined): FileVersion[] =>
      changed.flatMap((path) => {
        const [write, entry] = [writeOf(join(dir, path)), after.get(path)];
        return write && entry && write.by === execution ? [{ path, sha256: entry.sha256 }] : [];
      });
    const runs: Run[] = [];
    for (const execution of executions)
      runs.push({ ...(await this.#run(execution, observation)), writes: writtenBy(execution) });
    return { traced, runs, writes: writtenBy(undefined) };
  }

  async #run(execution: Execution, observation: Observation): Promise<Omit<Run, 'writes'>> {
    const { dir, environment } = this.options;
    const { script, program, exit, at } = execution;
    const path = relative(dir, script);
    const { before, after, writes, traced } = observation;
    const write = writes.get(script);
    const changedMeanwhile = !write && before.get(path)?.sha256 !== after.get(path)?.sha256;
    const reads: Run['reads'] = [];
    const borrowed: string[] = [];
    for (const [absolute, time] of execution.reads) {
      const read = absolute === script ? undefined : await this.#read(absolute, time, observation);
      if (read === 'borrowed') borrowed.push(absolute);
      else if (read) reads.push(read);
    }
    return {
      script: { path, sha256: after.get(path)?.sha256 ?? '' },
      edited: changedMeanwhile || (write?.last ?? 0) > at,
      exit,
      ...(await (traced
        ? softwareFromTrace(program, execution.reads.keys(), environment)
        : softwareFromScript(program, script, environment))),
      reads: reads.sort((a, b) => byCodeUnit(a.path, b.path)),
      borrowed,
    };
  }

  /** Returns the version of a file that was read at `time`, or undefined if the file does not count as an input. */
  async #read(
    absolute: string,
    time: number,
    { before, after, writes }: Observation,
  ): Promise<FileVersion | 'borrowed' | undefined> {
    const { dir, readOnly = [], sandbox } = this.options;
    const isFolder = absolute.endsWith('/');
    const write = writes.get(absolute);
    const inside = isInside(dir, absolute);
    const path = inside ? absolute.slice(dir.length + 1) : absolute;
    if (isUnder(this.#folder, path)) {
      const entry = (write && write.first < time ? after : before).get(path);
      return entry && { path, sha256: entry.sha256 };
    }
    if (inside) {
      // A listing of the inputs, or of a folder inside a step, counts as a read: the result depends on which files
      // exist.
      if (isFolder && !isUnder(INPUTS, path) && !/^steps\/[^/]+\/./.test(path)) return undefined;
    } else if (isFolder || write) {
      return undefined;
    } else if (!readOnly.some((folder) => isInside(folder, path))) {
      if (SOFTWARE.test(path) || this.#software.some((folder) => isInside(folder, path))) return undefined;
      if (sandbox !== false && TEMP.test(path)) return /cache/i.test(path) ? undefined : 'borrowed';
    }
    const entry = await hashEntry(absolute);
    return entry && (entry.regular || isFolder) ? { path, sha256: entry.sha256 } : undefined;
  }
}

const createRecorder = (options: StepWorkspaceOptions): Observer => new Recorder(options).observe;

export async function unrecordedWorkspace({ dir, step, environment, sandbox, readOnly = [] }: StepWorkspaceOptions) {
  const root = join(dir, folderOfStep(step));
  await mkdir(root, { recursive: true });
  // Errors are ignored, because on a resume the folders exist already, or the agent has put something in their place.
  await Promise.allSettled(['scripts', 'output', 'figures'].map((name) => mkdir(join(root, name))));
  return environmentWorkspace(environment, { root, readOnly: [dir, ...readOnly], sandbox });
}

/** Makes the step's folders. Every command that an agent runs in the workspace is recorded. */
export async function stepWorkspace(given: StepWorkspaceOptions): Promise<WorkspaceOptions> {
  const options = { ...given, dir: realPathOf(given.dir), readOnly: given.readOnly?.map((path) => realPathOf(path)) };
  const workspace = await unrecordedWorkspace(options);
  return { ...workspace, extensions: { ...workspace.extensions, observer: createRecorder(options) } };
}
