// What the processes in a sandbox are doing, as far as Linux tells it. It helps to tell their files from the user's.
import { existsSync, readdirSync, readFileSync, type Stats } from 'node:fs';
import { attempt } from '../../core/index.js';

export interface Activity {
  /** Whether any process that a command started is still alive. */
  isBusy: boolean;
  /** How many bytes all the commands have written so far, to files, pipes or anything else. */
  written: number;
}

const IS_TOLD = ['io', 'children'].every((name) => existsSync(`/proc/thread-self/${name}`));
const SUPERVISOR = 'longhaul-shell';
/** The supervisor makes its next pipe with this program. */
const HELPERS = [SUPERVISOR, 'mkfifo'];
const MAX_SAMPLES = 10_000;
/** Files are stamped by a coarser clock than ours. */
const CLOCK_STEP_MS = 20;

const read = (path: string) => readFileSync(`/proc/${path}`, 'latin1');
const writtenBy = (path: string) => Number(/^wchar: (\d+)/m.exec(read(`${path}/io`))?.[1]);

/** A process's count includes the children that it has waited for. The sandbox's own processes lead to the supervisor. */
function activityBeneath(pid: string): Activity & { isOwn: boolean } {
  const name = read(`${pid}/comm`).trim();
  const threads = readdirSync(`/proc/${pid}/task`).map((id) => `${pid}/task/${id}`);
  const children = threads.flatMap((thread) => read(`${thread}/children`).match(/\d+/g) ?? []).map(activityBeneath);
  const own = name === SUPERVISOR ? threads.reduce((sum, thread) => sum + writtenBy(thread), 0) : 0;
  const isOwn = name === SUPERVISOR || children.some((child) => child.isOwn);
  return {
    isOwn,
    isBusy: !(isOwn || HELPERS.includes(name)) || children.some(({ isBusy }) => isBusy),
    written: children.reduce((sum, { written }) => sum + written, writtenBy(pid) - own),
  };
}

/** Unset where the system does not tell. */
export function activityOf(sandboxes: readonly number[]): Activity | undefined {
  if (!IS_TOLD) return undefined;
  const look = () => attempt(() => sandboxes.map((pid) => activityBeneath(String(pid))));
  const all = look() ?? look() ?? look();
  // Processes that end faster than they can be read are certainly busy.
  if (!all) return { isBusy: true, written: Number.NaN };
  return { isBusy: all.some(({ isBusy }) => isBusy), written: all.reduce((sum, { written }) => sum + written, 0) };
}

/** How much the commands had written at each of many moments. */
export class WriteLog {
  readonly #samples: { at: number; written: number }[] = [];

  add(activity: Activity | undefined): void {
    if (activity && !Number.isNaN(activity.written)) this.#samples.push({ at: Date.now(), written: activity.written });
    if (this.#samples.length > MAX_SAMPLES) this.#samples.shift();
  }

  /** Whether the commands wrote too little, while the file was being written, for it to be theirs. */
  rulesOut(stats: Stats, isNew: boolean): boolean {
    const began = isNew ? Math.min(stats.birthtimeMs, stats.mtimeMs) : stats.mtimeMs;
    const before = this.#samples.findLast(({ at }) => at < began);
    const after = this.#samples.find(({ at }) => at > stats.ctimeMs + CLOCK_STEP_MS) ?? this.#samples.at(-1);
    if (!stats.isFile() || !before || !after || after.at < Math.floor(stats.ctimeMs)) return false;
    const written = after.written - before.written;
    return written >= 0 && written < (isNew ? stats.size : 1);
  }
}
