// Reads from /proc what the processes in a sandbox are doing. This helps to tell their writes from the user's.
import { existsSync, readdirSync, readFileSync, type Stats } from 'node:fs';
import { attempt } from '../../core/index.js';

export interface Activity {
  /** Whether any process that a command started is still alive. */
  isBusy: boolean;
  /** How many bytes all the commands have written so far, to files, pipes or anything else. */
  written: number;
}

const HAS_PROC_IO = ['io', 'children'].every((name) => existsSync(`/proc/thread-self/${name}`));
const SUPERVISOR = 'longhaul-shell';
/** The supervisor makes its next pipe with this program. */
const HELPERS = [SUPERVISOR, 'mkfifo'];
const MAX_SAMPLES = 10_000;
/** File timestamps come from a coarser clock than `Date.now()`. */
const CLOCK_STEP_MS = 20;

const read = (path: string) => readFileSync(`/proc/${path}`, 'latin1');
const writtenBy = (path: string) => Number(/^wchar: (\d+)/m.exec(read(`${path}/io`))?.[1]);

/**
 * Sums up a process and its descendants. A process's byte count includes the children that it has waited for. `isOwn`
 * marks the supervisor and its ancestors, which belong to the sandbox and not to a command.
 */
function readProcessTree(pid: string): Activity & { isOwn: boolean } {
  const name = read(`${pid}/comm`).trim();
  const threads = readdirSync(`/proc/${pid}/task`).map((id) => `${pid}/task/${id}`);
  const children = threads.flatMap((thread) => read(`${thread}/children`).match(/\d+/g) ?? []).map(readProcessTree);
  const own = name === SUPERVISOR ? threads.reduce((sum, thread) => sum + writtenBy(thread), 0) : 0;
  const isOwn = name === SUPERVISOR || children.some((child) => child.isOwn);
  return {
    isOwn,
    isBusy: !(isOwn || HELPERS.includes(name)) || children.some(({ isBusy }) => isBusy),
    written: children.reduce((sum, { written }) => sum + written, writtenBy(pid) - own),
  };
}

/** Returns undefined on a system whose /proc does not give this information. */
export function readActivity(sandboxes: readonly number[]): Activity | undefined {
  if (!HAS_PROC_IO) return undefined;
  const look = () => attempt(() => sandboxes.map((pid) => readProcessTree(String(pid))));
  const all = look() ?? look() ?? look();
  // Processes that end faster than they can be read are certainly busy.
  if (!all) return { isBusy: true, written: Number.NaN };
  return { isBusy: all.some(({ isBusy }) => isBusy), written: all.reduce((sum, { written }) => sum + written, 0) };
}

/** Samples, over time, the number of bytes that the commands have written. */
export class WriteLog {
  readonly #samples: { at: number; written: number }[] = [];

  add(activity: Activity | undefined): void {
    if (activity && !Number.isNaN(activity.written)) this.#samples.push({ at: Date.now(), written: activity.written });
    if (this.#samples.length > MAX_SAMPLES) this.#samples.shift();
  }

  /** Whether the commands cannot have written the file, because they wrote too few bytes while it changed. */
  rulesOut(stats: Stats, isNew: boolean): boolean {
    const began = isNew ? Math.min(stats.birthtimeMs, stats.mtimeMs) : stats.mtimeMs;
    const before = this.#samples.findLast(({ at }) => at < began);
    const after = this.#samples.find(({ at }) => at > stats.ctimeMs + CLOCK_STEP_MS) ?? this.#samples.at(-1);
    if (!stats.isFile() || !before || !after || after.at < Math.floor(stats.ctimeMs)) return false;
    const written = after.written - before.written;
    return written >= 0 && written < (isNew ? stats.size : 1);
  }
}
