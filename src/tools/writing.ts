// The tools that change files.
import { z } from 'zod';
import { isDigest } from '../context/index.js';
import { codeOf, LonghaulError, linesOf, plural, REDACTED } from '../core/index.js';
import { decode, encode, MAX_LOADED_BYTES, replaceText } from '../workspace/index.js';
import { builtIn, workspaceOf } from './tool.js';

function refusePlaceholder(text: string, replaced: string): void {
  if (isDigest(text) && !isDigest(replaced)) {
    throw new LonghaulError(
      'placeholder',
      'That is a digest of a folded call, not content. Send the real text; recall returns what was folded.',
    );
  }
  if (text.includes(REDACTED) && !replaced.includes(REDACTED)) {
    throw new LonghaulError(
      'placeholder',
      `${REDACTED} stands for a key that you may not see. Use edit_file, and leave that line as it is.`,
    );
  }
}

const writeFile = builtIn({
  name: 'write_file',
  description: 'Create or overwrite a file, with its parent folders. Refused if the file changed since you read it.',
  effect: 'write',
  reach: () => 'workspace',
  input: z.strictObject({ path: z.string(), content: z.string() }),
  async run({ path, content }, context) {
    const { files } = workspaceOf(context);
    const real = files.writable(path);
    const shown = files.shown(real);
    const current = await files
      .read(real, ({ version, bytes }) => ({ version, text: bytes?.toString() }))
      .catch((error: unknown) => (codeOf(error) === 'not_found' ? undefined : Promise.reject(error)));
    refusePlaceholder(content, current?.text ?? '');
    const known = context.knownVersion(real);
    if (current && known && known !== current.version) {
      throw new LonghaulError(
        'stale_file',
        `${shown} has changed since you read it, so it was not overwritten. Read it again first.`,
      );
    }
    const version = await files.write(real, Buffer.from(content));
    const lines = linesOf(content).length;
    return {
      text: `Wrote ${plural(lines, 'line')}.`,
      did: `wrote ${shown}`,
      view: { subject: real, request: 'written', version, from: 1, to: lines, whole: true },
      file: { path: real, version },
    };
  },
});

const editFile = builtIn({
  name: 'edit_file',
  description:
    'Replace old_string with new_string. It must match exactly, whitespace included, and only once unless replace_all is set.',
  effect: 'write',
  reach: () => 'workspace',
  input: z.strictObject({
    path: z.string(),
    old_string: z.string(),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  async run({ path, old_string, new_string, replace_all = false }, context) {
    const { files } = workspaceOf(context);
    const real = files.writable(path);
    const shown = files.shown(real);
    if (old_string === '')
      throw new LonghaulError('invalid_arguments', 'old_string is empty. To create a file, use write_file.');
    if (old_string === new_string)
      throw new LonghaulError('invalid_arguments', 'old_string and new_string are the same.');
    refusePlaceholder(new_string, old_string);
    const { bytes, version: before } = await files.read(real, (file) => file);
    if (!bytes)
      throw new LonghaulError(
        'too_large',
        `${shown} is over ${MAX_LOADED_BYTES / 1024 / 1024} MB. Edit it with a command, such as sed.`,
      );
    const file = decode(bytes);
    if (!file) throw new LonghaulError('binary', `${shown} is not text.`);

    const edit = replaceText(file.text, old_string, new_string, replace_all);
    if (edit.type === 'absent') {
      const remedy = edit.nearLine
        ? `The text at line ${edit.nearLine} differs only in whitespace (tabs, trailing or no-break spaces, CR) or Unicode form.`
        : 'Read that part again and copy it exactly.';
      throw new LonghaulError('no_match', `old_string is not in ${shown}. ${remedy}`);
    }
    if (edit.type === 'ambiguous') {
      throw new LonghaulError(
        'many_matches',
        `old_string is in ${shown} ${edit.count} times. Include more of its surroundings, or set replace_all.`,
      );
    }
    const version = await files.write(real, encode({ ...file, text: edit.text }));
    // An edit does not show the agent what else changed in the file, so a stale view stays stale.
    const current = (context.knownVersion(real) ?? before) === before;
    return {
      text: edit.count > 1 ? `Replaced ${edit.count} matches.` : `Edited at line ${edit.line}.`,
      did: `edited ${shown}`,
      file: current ? { path: real, version } : undefined,
    };
  },
});

export const WRITING_TOOLS = [writeFile, editFile];
