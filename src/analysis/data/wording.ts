import { clip, whole } from '../../core/index.js';

/** No more of any one value than this is quoted, in a profile or a message. */
export const MAX_VALUE_CHARS = 60;
export const MAX_LISTED = 5;

export const quoted = (value: string): string => `"${clip(value, MAX_VALUE_CHARS)}"`;

export function listed(values: readonly string[], max = MAX_LISTED): string {
  const more = values.length > max ? ` and ${whole(values.length - max)} more` : '';
  return values.slice(0, max).map(quoted).join(', ') + more;
}

/** A file's path, and its sheet if it has one. */
export const titleOf = ({ path, sheet }: { path: string; sheet?: string }): string =>
  sheet === undefined ? path : `${path} [${sheet}]`;
