// Counts, money, time and tables as text. Null means unknown, and is never shown as zero.
// Models read some of these formats, so a change to one can change a prompt.

const withCommas = (count: number) => String(count).replace(/\B(?=(\d{3})+$)/g, ',');

export const wholeNumber = (count: number): string => withCommas(Math.round(count));

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Unlike `plural`, this rounds the count and separates its thousands. */
export const counted = (count: number, noun: string): string =>
  `${wholeNumber(count)} ${noun}${count === 1 ? '' : 's'}`;

export function shortCount(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${(count / 1000).toFixed(1)}k` : `${(count / 1e6).toFixed(2)}M`;
}

/** An amount below this one would round to zero dollars. */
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

/** A cost that is not complete is shown as a lower bound, so that nobody takes it for the whole. */
export function atLeast(knownUsd: number, complete: boolean): string {
  if (complete) return dollars(knownUsd);
  return knownUsd > 0 ? `at least ${dollars(knownUsd)}` : 'unknown';
}

/** `costUsd` is null when a request went uncounted. The known part is then shown as a lower bound. */
export function describeCost(cost: { costUsd: number | null; knownCostUsd?: number }): string {
  if (cost.costUsd !== null) return dollars(cost.costUsd);
  return cost.knownCostUsd ? `≥ ${dollars(cost.knownCostUsd)}` : 'cost unknown';
}

/** An amount of a budget is not padded or grouped, so that it reads as the user or the model wrote it. */
export function describeAmount(unit: 'usd' | 'tokens' | 'rounds', amount: number): string {
  return unit === 'usd' ? `$${Number(amount.toFixed(4))}` : plural(amount, unit.slice(0, -1));
}

/** The share is rounded down, so that 100% means all. */
export const percent = (part: number, all: number): string => `${all ? Math.floor((100 * part) / all) : 0}%`;

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours >= 48) return `${Math.floor(hours / 24)} days`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  return minutes ? `${minutes} min` : `${seconds} s`;
}

export function ago(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return minutes < 1 ? 'just now' : `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / 1440)} days ago`;
}

export function byteSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

export const utc = (at: number): string => `${new Date(at).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

/** A long text keeps its start and its end, and says how much was left out between them. */
export function abridged(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  const half = Math.floor(maxChars / 2);
  const gap = `\n[… ${counted(text.length - 2 * half, 'character')} left out …]\n`;
  // Copying repairs a surrogate pair that was cut in two, and frees the long text, which a slice would keep alive.
  return Buffer.from(text.slice(0, half) + gap + text.slice(text.length - half)).toString();
}

/** The cells are padded so that the columns line up. */
export function columns(rows: readonly string[][], rightAligned: readonly number[] = []): string[] {
  const widths: number[] = [];
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, cell.length);
  const pad = (cell: string, index: number) =>
    rightAligned.includes(index) ? cell.padStart(widths[index] ?? 0) : cell.padEnd(widths[index] ?? 0);
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
