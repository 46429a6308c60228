// What this process and all that it started have used, as Linux counts it.
import { readdirSync, readFileSync } from 'node:fs';

const MS_A_TICK = 10;

function statOf(pid) {
  try {
    const [, name, rest] = /\((.*)\) (.*)/s.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    const fields = rest.split(' ').map(Number);
    return { pid: Number(pid), name, parent: fields[1], ms: MS_A_TICK * (fields[11] + fields[12]) };
  } catch {
    return [];
  }
}

/** CPU time so far, in ms. The submitter's includes the scripted model's. */
export function cpuTimes(workers) {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(statOf);
  const beneath = (pid) => all.filter(({ parent }) => parent === pid).flatMap((each) => [each, ...beneath(each.pid)]);
  const sum = (wanted, among = beneath(process.pid)) => among.filter(wanted).reduce((total, { ms }) => total + ms, 0);
  return {
    Submitter: sum(({ pid }) => pid === process.pid, all),
    Workers: sum(({ pid }) => workers.some((worker) => worker.pid === pid)),
    Postgres: sum(({ name }) => name === 'postgres'),
    Temporal: sum(({ name }) => name === 'temporal'),
  };
}

export const residentMb = (pid) =>
  Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
