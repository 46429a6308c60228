// Figures and texts as a person reads them. Null is unknown, and is never shown as zero.
import type { Usage } from '../journal/index.js';

const withCommas = (count: number) => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

export const whole = (count: number): string => withCommas(Math.round(count));

export const counted = (count: number, noun: string): string => `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Less than this rounds to nothing. */
export const SMALLEST_USD = 0.00005;

export function dollars(usd: number | null): string {
  if (usd === null) return 'unknown';
  if (usd === 0) return '$0';
  if (usd <= -SMALLEST_USD) return `-${dollars(-usd)}`;
  if (usd > 0 && usd < SMALLEST_USD) return '<$0.0001';
  const [units, fraction] = Math.abs(usd)
    .toFixed(usd < 1 ? 4 : 2)
    .split('.');
  return `$${withCommas(Number(units))}.${fraction}`;
}

/** A cost of which a part may be unknown. */
export function atLeast(knownUsd: number, complete: boolean): string {
  if (complete) return dollars(knownUsd);
  return knownUsd > 0 ? `at least ${dollars(knownUsd)}` : 'unknown';
}

/** Rounded down, so that 100% means all. */
export const percent = (part: number, all: number): string => `${all ? Math.floor((100 * part) / all) : 0}%`;

export const plainTokens = ({ inputTokens, cacheReadTokens, cacheWriteTokens }: Usage): number =>
  Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);

export function tokensLine(usage: Usage | null): string {
  if (!usage) return 'tokens not reported';
  const { cacheReadTokens: read, cacheWriteTokens: written, outputTokens: out } = usage;
  return `${whole(read)} read, ${whole(written)} written, ${whole(plainTokens(usage))} plain, ${whole(out)} out`;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours >= 48) return `${Math.floor(hours / 24)} days`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  return minutes ? `${minutes} min` : `${seconds} s`;
}

export function byteSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

export const utc = (at: number): string => `${new Date(at).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

/** Keeps the head and the tail. */
export function abridged(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const half = Math.floor(maxChars / 2);
  const gap = `\n[… ${counted(text.length - 2 * half, 'character')} left out …]\n`;
  // The copy mends a split pair, and lets go of the long text, which a slice would keep alive.
  return Buffer.from(text.slice(0, half) + gap + text.slice(text.length - half)).toString();
}

/** Rows padded so that their columns line up. */
export function columns(rows: readonly string[][], rightAligned: readonly number[] = []): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, cell.length);
  const pad = (cell: string, index: number) =>
    rightAligned.includes(index) ? cell.padStart(widths[index] ?? 0) : cell.padEnd(widths[index] ?? 0);
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
