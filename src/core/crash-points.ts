// Crash points are the moments between a record and its effect. Tests kill the process at each, and check that the run
// resumes.
import type { Env } from './env.js';

export const CRASH_POINTS = [
  'written',
  'turn-recorded',
  'request-recorded',
  'reply-streaming',
  'reply-received',
  'reply-recorded',
  'call-recorded',
  'call-ran',
  'result-recorded',
  'check-ran',
  'rebase-recorded',
  'summary-received',
  'ending-recorded',
] as const;

/** `check-files-swapped` is not in the list, because only a turn that has changed its check's files reaches it. */
type Moment = (typeof CRASH_POINTS)[number] | 'check-files-swapped';

export type CrashPoint = (point: Moment) => void;

/** `LONGHAUL_CRASH_AT=call-ran:2` sends this process SIGKILL the second time that it gets there. */
export function crashPoints<Point extends string = Moment>(env: Env): (point: Point) => void {
  const [target, count = '1'] = (env.LONGHAUL_CRASH_AT ?? '').split(':');
  let left = Number(count);
  return (point) => {
    if (point === target && --left === 0) process.kill(process.pid, 'SIGKILL');
  };
}
