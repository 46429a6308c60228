import { clip, wholeNumber } from '../../core/index.js';

/** A profile or a message quotes at most this much of any one value. */
export const MAX_VALUE_CHARS = 60;
export const MAX_LISTED = 5;

export const quoted = (value: string): string => `"${clip(value, MAX_VALUE_CHARS)}"`;

export function listed(values: readonly string[], max = MAX_LISTED): string {
  const more = values.length > max ? ` and ${wholeNumber(values.length - max)} more` : '';
  return values.slice(0, max).map(quoted).join(', ') + more;
}

/** Returns a file's path, followed by its sheet if it has one. */
export const titleOf = ({ path, sheet }: { path: string; sheet?: string }): string =>
  sheet === undefined ? path : `${path} [${sheet}]`;
