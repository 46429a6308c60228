import { relative } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { asRead } from './live-file.js';
import type { Change } from './types.js';

/** For people to read, with paths from the working directory. */
export function diffOf(changes: readonly Change[]): string {
  return changes
    .map(({ path, before, after }) => {
      const [from = '', to = ''] = [before, after].map((text) => (text === null ? '/dev/null' : relative('.', path)));
      const options = { headerOptions: FILE_HEADERS_ONLY, timeout: 2000 };
      const diff = createTwoFilesPatch(
        from,
        to,
        asRead(before ?? ''),
        asRead(after ?? ''),
        undefined,
        undefined,
        options,
      );
      return diff ?? `--- ${from}\n+++ ${to}\n(rewritten)\n`;
    })
    .join('');
}
