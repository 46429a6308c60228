// What a call of `edit_file` or `write_file` does to its file.
import type { JsonObject } from '../../../journal/index.js';
import { replaceText } from '../../../workspace/index.js';
import { diffLines } from '../../terminal/diff.js';

export interface Call {
  name: string;
  input: JsonObject;
}

/** The path that the call changes, if it is one of those two. */
export const pathChangedBy = ({ name, input }: Call): string | undefined =>
  ['edit_file', 'write_file'].includes(name) && typeof input.path === 'string' ? input.path : undefined;

const textIn = (value: unknown) => (typeof value === 'string' ? value.replaceAll('\r\n', '\n') : '');

/** `before` is the file's text, where known. Without it, an edit is shown out of its place. */
export function changeBy({ name, input }: Call, before: string | undefined): { lines: string[]; after?: string } {
  if (name === 'write_file') {
    const after = textIn(input.content);
    return { lines: diffLines(before ?? '', after), after };
  }
  const [from, to] = [textIn(input.old_string), textIn(input.new_string)];
  const after = before && from ? replaceText(before, from, to, input.replace_all === true) : undefined;
  if (before && after !== undefined) return { lines: diffLines(before, after), after };
  return { lines: diffLines(from, to, false) };
}
