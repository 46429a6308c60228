// Git must be able to switch and stash protected files with the rest, which a read-only mount would keep it from.
import { basename } from 'node:path';
import type { Mount } from './mounts.js';

const CHANGES_WORK_TREE =
  /\bgit\b[^;&|\n]*\s(checkout|switch|stash|merge|rebase|reset|restore|pull|cherry-pick|revert)\b/;
/** None of these starts a server or needs one, so they lose nothing by running apart from the other commands. */
const PLAIN = /^\s*((git|cd|echo|printf|cat|ls|head|tail|grep|wc|test|true|touch)(\s|$)|$)/;
const QUOTED = /'[^']*'|"[^"]*"/g;

/** Whether the line does little but have git change the work tree, and names no protected path. */
export function isPlainGit(line: string, mounts: readonly Mount[]): boolean {
  const names = mounts.filter(({ inWorkTree }) => inWorkTree).map(({ path }) => basename(path));
  const bare = line.replace(QUOTED, '""').replace(/\d?>&\d/g, '');
  return (
    names.length > 0 &&
    CHANGES_WORK_TREE.test(bare) &&
    !/\bclean\b/.test(bare) &&
    bare.split(/[;&|\n]/).every((command) => PLAIN.test(command)) &&
    !names.some((name) => line.includes(name))
  );
}
