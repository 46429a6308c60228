// Runs strace around a sandbox, and parses its trace. strace prints only calls that succeeded, so an attempt is never
// taken for a read. It prints every string in hex, so no file name can pass for a line of the trace.
import { execFile } from 'node:child_process';
import { isAbsolute, resolve } from 'node:path';
import type { Env } from '../../core/index.js';
import { findProgram } from '../environment/index.js';

/** A `?` marks a system call that some architectures lack. */
const CALLS =
  '?open,openat,?openat2,?creat,?rename,?renameat,renameat2,?link,linkat,chdir,fchdir,execve,clone,?clone3,?fork,?vfork';
const FLAGS = [
  '-f',
  '--seccomp-bpf',
  '--pidns-translation',
  '-q',
  '-z',
  '-y',
  '-xx',
  '-s',
  '512',
  '-e',
  'signal=none',
  '-e',
  `trace=${CALLS}`,
];

const findStrace = (env: Env) =>
  process.platform === 'linux' && env.LONGHAUL_TRACE !== 'off' ? findProgram(env.PATH, 'strace') : undefined;

export function tracerFor(env: Env): ((output: string) => [string, ...string[]]) | undefined {
  const program = findStrace(env);
  return program ? (output) => [program, ...FLAGS, '-o', output, '--'] : undefined;
}

/** Returns false if strace is absent, older than 5.9, or forbidden, as it is in some containers. */
export async function canTrace(env: Env): Promise<boolean> {
  const [program, ...args] = tracerFor(env)?.('/dev/null') ?? [];
  if (!program) return false;
  return new Promise((settle) => execFile(program, [...args, '/bin/sh', '-c', ':'], (error) => settle(!error)));
}

/** All times are line numbers in the trace. */
export interface Process {
  parent?: Process;
  born: number;
  cwd: string;
  exit?: number;
  ended?: number;
  execs: { at: number; program: string; argv: string[] }[];
  /** When the process first read each file. A folder's path ends with `/`. */
  reads: Map<string, number>;
  /** When the process last read each file. */
  rereads: Map<string, number>;
  /** When the process last opened each file for writing, or moved a file to that path. */
  writes: Map<string, number>;
}

const NEAR = 16;
const LINE = /^(\d+) +(?:\+\+\+ exited with (\d+)|(\w+)\((.*)\) += (\d+)(.*))/;
const UNFINISHED = ' <unfinished ...>';
const RESUMED = /^\d+ +<\.\.\. \w+ resumed>/;
const STRING = /"([\\x0-9a-f]*)"/g;
const DESCRIPTOR = /<([\\x0-9a-f]*)>/;
const WORKING_FOLDER = /AT_FDCWD<([\\x0-9a-f]*)>/;
const PATH_ARGUMENT = /(?:<([\\x0-9a-f]*)>, )?"([\\x0-9a-f]*)"/g;

const decoded = (hex = '') => Buffer.from(hex.replaceAll('\\x', ''), 'hex').toString();

function noteRead(process: Process, path: string, at: number): void {
  if (!process.reads.has(path)) process.reads.set(path, at);
  process.rereads.set(path, at);
}

function noteOpen(process: Process, path: string, flags: string, at: number): void {
  if (!isAbsolute(path) || flags.includes('O_PATH')) return;
  if (flags.includes('O_DIRECTORY')) return noteRead(process, `${path}/`, at);
  // Some libraries, such as HDF5, open a file for update before they truncate it. That first open is not a read.
  if (flags.includes('O_TRUNC') && process.reads.get(path) === process.writes.get(path)) process.reads.delete(path);
  if (/O_WRONLY|O_RDWR/.test(flags)) process.writes.set(path, at);
  // Appending to a file, or changing it in place, keeps its old content and so counts as a read.
  if (!/O_TRUNC|O_EXCL/.test(flags)) noteRead(process, path, at);
}

/** When two processes are in calls at once, strace splits a line in two. This joins the halves. */
async function* rejoined(lines: AsyncIterable<string> | Iterable<string>): AsyncGenerator<string> {
  let head = '';
  for await (const part of lines) {
    const rest = part.replace(RESUMED, '');
    const line = /^\d+ /.test(rest) ? rest : head + rest;
    head = line.endsWith(UNFINISHED) ? line.slice(0, -UNFINISHED.length) : '';
    if (!head) yield line;
  }
}

export async function parseTrace(lines: AsyncIterable<string> | Iterable<string>): Promise<Process[]> {
  const all: Process[] = [];
  const byId = new Map<string, Process>();
  let at = 0;
  const fresh = (id: string) => {
    const process: Process = { born: at, cwd: '/', execs: [], reads: new Map(), rereads: new Map(), writes: new Map() };
    byId.set(id, process);
    all.push(process);
    return process;
  };

  for await (const line of rejoined(lines)) {
    const [, id, exit, call, args = '', result = '', rest = ''] = LINE.exec(line) ?? [];
    if (!id) continue;
    at++;
    const process = byId.get(id) ?? fresh(id);
    const paths = () =>
      [...args.matchAll(PATH_ARGUMENT)].map(([, from, path]) => resolve(decoded(from) || process.cwd, decoded(path)));
    process.cwd = decoded(WORKING_FOLDER.exec(args)?.[1]) || process.cwd;
    if (!call) {
      Object.assign(process, { exit: Number(exit), ended: at });
    } else if (/^open|^creat/.test(call)) {
      noteOpen(process, decoded(DESCRIPTOR.exec(rest)?.[1]), call === 'creat' ? 'O_WRONLY|O_TRUNC' : args, at);
    } else if (/^rename|^link/.test(call)) {
      const [from = '', to = ''] = paths();
      noteRead(process, from, at);
      process.writes.set(to, at);
    } else if (call.endsWith('chdir')) {
      process.cwd = paths()[0] ?? decoded(DESCRIPTOR.exec(args)?.[1]);
    } else if (call === 'execve') {
      const [program = '', ...argv] = [...args.matchAll(STRING)].map(([, hex]) => decoded(hex));
      process.execs.push({ at, program, argv });
    } else {
      const childId = /\/\* (\d+) in strace/.exec(rest)?.[1] ?? result;
      // A child's lines may come before the line that creates it. If the known process has a parent, its id is being
      // reused.
      const known = byId.get(childId);
      const child = known && !known.parent && known !== all[0] ? known : fresh(childId);
      Object.assign(child, { parent: process, born: at }, child !== known && { cwd: process.cwd });
    }
  }
  adoptOrphans(all);
  return all;
}

/**
 * A thread can end before strace has learnt its id outside the sandbox. Its creation is then logged under an id that
 * never does anything, and its own lines have no parent. This pairs each such orphan with the nearest silent id.
 */
function adoptOrphans(all: readonly Process[]): void {
  const parents = new Set(all.map(({ parent }) => parent));
  const isSilent = (one: Process) =>
    one.exit === undefined && !parents.has(one) && one.execs.length + one.reads.size + one.writes.size === 0;
  for (const [index, orphan] of all.entries()) {
    if (orphan.parent || index === 0) continue;
    const [birth] = all
      .slice(Math.max(0, index - NEAR), index + NEAR)
      .filter((one) => one.parent && isSilent(one) && !ancestry(one).includes(orphan))
      .sort((a, b) => Math.abs(a.born - orphan.born) - Math.abs(b.born - orphan.born));
    if (birth) Object.assign(orphan, { parent: birth.parent, born: birth.born });
  }
}

/** Returns the process, its parent, and all further ancestors. */
export function ancestry(process: Process): Process[] {
  const line = new Set<Process>();
  for (let one: Process | undefined = process; one && !line.has(one); one = one.parent) line.add(one);
  return [...line];
}
