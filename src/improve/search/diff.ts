import { relative } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { asRead } from './live-file.js';
import type { Change } from './types.js';

/** The time that a diff takes grows with the square of this. */
const MAX_EDITS = 2000;

const marked = (mark: string, text: string) => text && `${text.replace(/\n$/, '').replace(/^|(?<=\n)/g, mark)}\n`;

/** For people to read, with paths from the working directory. */
export function diffOf(changes: readonly Change[]): string {
  return changes
    .map(({ path, before, after }) => {
      const [from = '', to = ''] = [before, after].map((text) => (text === null ? '/dev/null' : relative('.', path)));
      const [old, now] = [asRead(before ?? ''), asRead(after ?? '')];
      const options = { headerOptions: FILE_HEADERS_ONLY, maxEditLength: MAX_EDITS };
      // A reviewer must see all that would go live, however little of the old text is left.
      return (
        createTwoFilesPatch(from, to, old, now, undefined, undefined, options) ??
        `--- ${from}\n+++ ${to}\n${marked('-', old)}${marked('+', now)}`
      );
    })
    .join('');
}
