// Identifies the process that holds a lease, and tells whether it is still alive.
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { attempt, codeOf } from '../core/index.js';

export interface Holder {
  host: string;
  pid: number;
  /**
   * Two processes have the same `pidSpace` if they share a boot and a pid namespace, so that their pids can be
   * compared.
   */
  pidSpace: string;
  /** Tells a process from a later one with the same pid. Only Linux gives it. */
  startedAt?: string;
}

/** A holder whose process cannot be inspected counts as dead when it has not renewed for this long. */
export const LEASE_MS = 15_000;

function startTimeOf(pid: number): string | undefined {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  const [state, ...fields] = stat?.slice(stat.lastIndexOf(')') + 2).split(' ') ?? [];
  return state === 'Z' || state === 'X' ? undefined : fields[18];
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

export function thisProcess(): Holder {
  const boot = attempt(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim());
  const namespace = attempt(() => readlinkSync('/proc/self/ns/pid'));
  const host = hostname();
  return { host, pid: process.pid, pidSpace: [boot ?? host, namespace].join(' '), startedAt: startTimeOf(process.pid) };
}

/** A process that is merely paused, by Ctrl-Z say, keeps its lease wherever it can be seen to exist. */
export function isAlive(holder: Holder, self: Holder, expired: boolean): boolean {
  if (holder.pidSpace !== self.pidSpace) return !expired;
  if (holder.startedAt !== undefined) return startTimeOf(holder.pid) === holder.startedAt;
  return exists(holder.pid) && !expired;
}
