import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../../test/harness.js';
import { scriptsNamedIn } from './confined-hook.js';

test.each(['node ~/h.js', 'node --require="$HOME/h.js" -e 1', 'S="$HOME/h.js"; node $S'])(
  '%s names the script',
  (command) => {
    const HOME = scratch({ 'h.js': '' });
    expect(scriptsNamedIn(command, { HOME })).toEqual([join(HOME, 'h.js')]);
  },
);
