import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';

const SAMPLE_MS = 25;
const KEPT_CHARS = 2000;

/** The kernel's high-water mark of resident memory. Only Linux has one, and only while the process lives. */
export function peakMbOf(pid) {
  try {
    return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) / 1024;
  } catch {
    return 0;
  }
}

/** Runs a program to its end. `peakMb` leaves out the commands that it starts, and is 0 where it is unknown. */
export async function runChild(bin, args, options) {
  const [program, ...leading] = /\.m?js$/.test(bin) ? [process.execPath, bin] : [bin];
  const child = spawn(program, [...leading, ...args], { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const result = { stdout: '', stderr: '', peakMb: 0 };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (chunk) => (result[name] = (result[name] + chunk).slice(-KEPT_CHARS)));
  }
  const sampler = setInterval(() => (result.peakMb = Math.max(result.peakMb, peakMbOf(child.pid))), SAMPLE_MS);
  try {
    const [code, signal] = await once(child, 'close');
    return { ...result, exit: code ?? signal };
  } finally {
    clearInterval(sampler);
  }
}
