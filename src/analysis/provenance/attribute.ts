// Decides, from a command's processes, which saved script read and wrote what. No I/O; paths are absolute.
import { basename } from 'node:path';
import { isOneLiner, scriptRunBy, splitCommands } from './invocation.js';
import { ancestry, type Process } from './strace.js';

export interface Execution {
  script: string;
  program: string;
  at: number;
  exit: number | undefined;
  /**
   * Maps each file to when it was first read by the script, by a script around or within it, or by the rest of the
   * command.
   */
  reads: Map<string, number>;
}

export interface Attribution {
  executions: Execution[];
  /** Maps each file to when it was first and last written, and to the script that wrote it last. */
  writes: Map<string, { first: number; last: number; by: Execution | undefined }>;
}

const isShellFor = (line: string) => (process: Process) =>
  process.execs.some(({ argv: [, flag, text] }) => flag === '-c' && text && line.startsWith(text.slice(0, 100)));

/** `opened` says when the process, or one beneath it, last opened each saved script. */
function findExecution(process: Process, opened: ReadonlyMap<string, number> = new Map()): Execution | undefined {
  for (const { at, program, argv } of process.execs) {
    const scripts = [...opened].filter(([, time]) => time >= at).map(([path]) => path);
    const script = scriptRunBy(program, argv.slice(1), scripts);
    // The last program counts, because shims and Rscript exec the real interpreter.
    if (script)
      return { script, program: process.execs.at(-1)?.program ?? program, at, exit: process.exit, reads: new Map() };
  }
  return undefined;
}

/** Finds the processes that run saved scripts, in the order in which they started. */
function findExecutions(processes: readonly Process[], isScript: (path: string) => boolean): Map<Process, Execution> {
  const opened = new Map<Process, Map<string, number>>();
  for (const process of processes) {
    for (const [path, at] of process.rereads) {
      for (const one of isScript(path) ? ancestry(process) : []) {
        const times = opened.get(one) ?? new Map<string, number>();
        opened.set(one, times.set(path, Math.max(at, times.get(path) ?? at)));
      }
    }
  }
  return new Map(
    processes.flatMap((process) => {
      const execution = findExecution(process, opened.get(process));
      return execution ? [[process, execution] as const] : [];
    }),
  );
}

/** Returns a function that lists the scripts on whose behalf a process acts at a given time, innermost first. */
function scriptResolver(processes: readonly Process[], shell: Process, own: ReadonlyMap<Process, Execution>) {
  /** Maps a wrapper such as `timeout` to the process of the script that it runs. */
  const wrapped = new Map(
    [...own.keys()].flatMap((process) => ancestry(process).map((one) => [one, process] as const)),
  );
  const youngest = new Map<Process | undefined, Process>();
  const piped = new Map<Process, Process>();
  for (const process of processes) {
    const source = youngest.get(process.parent);
    if (source && basename(process.execs[0]?.program ?? '') === 'tee')
      piped.set(process, wrapped.get(source) ?? source);
    youngest.set(process.parent, process);
  }
  return (process: Process, time: number): Execution[] => {
    // A shell opens a child's redirections before the child calls exec, so those files belong to the child's script.
    // The command's own shell is the exception: it execs its last program only after it has run all the others.
    const redirects = process !== shell && time < (process.execs[0]?.at ?? 0);
    const principal =
      piped.get(process) ?? (redirects ? (own.has(process) ? process : wrapped.get(process)) : undefined);
    let at = principal ? Number.POSITIVE_INFINITY : time;
    return ancestry(principal ?? process).flatMap((one) => {
      const execution = own.get(one);
      const isAtWork = execution && execution.at <= at;
      at = one.born;
      return isAtWork ? [execution] : [];
    });
  };
}

/** Returns undefined if the command is not in the trace. */
export function attribute(
  line: string,
  all: readonly Process[],
  isScript: (path: string) => boolean,
): Attribution | undefined {
  const shell = all.find(isShellFor(line));
  if (!shell) return undefined;
  const processes = all.filter((process) => ancestry(process).includes(shell)).sort((a, b) => a.born - b.born);
  const own = findExecutions(processes, isScript);
  const scriptsAt = scriptResolver(processes, shell, own);

  const writes: Attribution['writes'] = new Map();
  const readsBy = new Map<Execution | undefined, Map<string, number>>();
  for (const process of processes) {
    for (const [path, at] of process.writes) {
      const { first = at, last = at, by } = writes.get(path) ?? {};
      writes.set(path, {
        first: Math.min(first, at),
        last: Math.max(last, at),
        by: at < last ? by : scriptsAt(process, at)[0],
      });
    }
    for (const [path, at] of process.reads) {
      const group = scriptsAt(process, at).at(-1);
      const reads = readsBy.get(group) ?? new Map<string, number>();
      readsBy.set(group, reads.set(path, Math.min(at, reads.get(path) ?? at)));
    }
  }
  for (const [process, execution] of own) {
    // What the rest of the command read before the script ended may have been handed to it.
    const fed = [...(readsBy.get(undefined) ?? [])].filter(
      ([path, at]) => at < (process.ended ?? at + 1) && !writes.has(path),
    );
    execution.reads = new Map([...fed, ...(readsBy.get(scriptsAt(process, execution.at).at(-1)) ?? [])]);
  }
  return { executions: [...own.values()], writes };
}

/**
 * Without a trace, each changed file is attributed to the last script that the line appears to run, unless a one-liner
 * names the file.
 */
export function attributeWithoutTrace(
  line: string,
  exit: number | undefined,
  scripts: readonly string[],
  changed: readonly string[],
): Attribution {
  const executions = splitCommands(line).flatMap(([program = '', ...args]): Execution[] => {
    const script = scriptRunBy(program, args, scripts);
    return script ? [{ script, program, at: 1, exit, reads: new Map() }] : [];
  });
  const inline = splitCommands(line)
    .filter((words) => isOneLiner(words) && !scriptRunBy(words[0] ?? '', words.slice(1), scripts))
    .join();
  const by = (path: string) =>
    scripts.includes(path) || inline.includes(basename(path)) ? undefined : executions.at(-1);
  return { executions, writes: new Map(changed.map((path) => [path, { first: 0, last: 0, by: by(path) }])) };
}
