import { randomInt } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';

function commandLineOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}

/** How many live processes have a command line that `wanted` accepts. */
export const processCount = (wanted) => readdirSync('/proc').filter(Number).map(commandLineOf).filter(wanted).length;

/** A long sleep that can be told from any other on the machine, inside a sandbox or not. */
export function sleeper() {
  const seconds = `120.${randomInt(1e9)}`;
  return { sleep: `sleep ${seconds}`, running: () => processCount((line) => line === `sleep\0${seconds}\0`) };
}
