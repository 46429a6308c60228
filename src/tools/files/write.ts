// The tools that change files.
import { z } from 'zod';
import { isOnlyFoldedLines } from '../../context/index.js';
import { codeOf, LonghaulError, plural, REDACTED, splitLines } from '../../core/index.js';
import {
  applySplices,
  cleanText,
  decode,
  encodeAsDeclared,
  encodeLike,
  findReplacement,
  isBinary,
  MAX_LOADED_BYTES,
  type OpenFile,
} from '../../workspace/index.js';
import { builtIn, type CallContext, requireWorkspace } from '../tool.js';
import { afterEdit, countUnseen, encodeSeen, type Seen, seenLines } from './seen-lines.js';

const MAX_GROWTH_CHARS = 4 * MAX_LOADED_BYTES;
/** An agent that has read nearly all of a file knows it well enough to replace it. */
const MAX_UNSEEN = { lines: 20, chars: 4000, share: 0.25 };
const KEY_REMEDY = `${REDACTED} stands for a key that you may not see. Use edit_file on the text before or after it, and leave the key as it is.`;

function refuseFoldedLines(text: string, replaced: string): void {
  if (isOnlyFoldedLines(text) && !isOnlyFoldedLines(replaced)) {
    throw new LonghaulError(
      'placeholder',
      'That is a digest of a folded call, not content. Send the real text; recall returns what was folded.',
    );
  }
}

function losesKey(before: string, after: string, { scrub }: CallContext): boolean {
  const countKeys = (text: string) => scrub(text).split(REDACTED).length - text.split(REDACTED).length;
  const keys = countKeys(before);
  return keys > 0 && countKeys(after) < keys;
}

/** Refuses to write the redaction mark, unless the file already contains it, as source code can, and no key is lost. */
function refuseRedaction(before: string, after: string, context: CallContext): void {
  if (!before.includes(REDACTED) || losesKey(before, after, context))
    throw new LonghaulError('placeholder', KEY_REMEDY);
}

/** Refuses a replace_all of which some matches lie inside keys, where the agent cannot have seen them. */
function refuseHiddenMatches(text: string, needle: string, count: number, { scrub }: CallContext): void {
  if (scrub(needle) !== needle) return;
  const shown = findReplacement(scrub(text), needle, '', true);
  if (shown.type === 'absent' || shown.count < count)
    throw new LonghaulError(
      'placeholder',
      `old_string is also inside a key that shows as ${REDACTED}. Include more of its surroundings.`,
    );
}

/** Refuses to replace content that the agent has not been shown. */
function refuseUnseen({ bytes, version }: OpenFile, text: string, seen: Seen | undefined, shown: string): void {
  if (seen?.version !== version) {
    if (bytes && isBinary(bytes))
      throw new LonghaulError('binary', `${shown} is binary, so it was not overwritten. Remove it first.`);
    throw seen
      ? new LonghaulError(
          'stale_file',
          `${shown} has changed since you read it, so it was not overwritten. Read it again first.`,
        )
      : new LonghaulError(
          'unread_file',
          `${shown} exists and you have not read it, so it was not overwritten. Read it first.`,
        );
  }
  const [unseen, [first]] = [countUnseen(seen), seen.unseen];
  if (!first) return;
  const lines = splitLines(text);
  const chars = seen.unseen.flatMap(([from, to]) => lines.slice(from - 1, to)).join('').length;
  if (
    unseen > Math.min(MAX_UNSEEN.lines, MAX_UNSEEN.share * lines.length) ||
    chars > Math.min(MAX_UNSEEN.chars, MAX_UNSEEN.share * text.length)
  )
    throw new LonghaulError(
      'unread_file',
      `You have not read ${plural(unseen, 'line')} of ${shown}, so it was not overwritten. Read the rest (offset=${first[0]}), or use edit_file. If a line is too long to read whole, remove the file first.`,
    );
}

const writeFile = builtIn({
  name: 'write_file',
  description: 'Create or overwrite a file, with its parent folders. Read a file before you overwrite it.',
  effect: 'write',
  reach: () => 'workspace',
  input: z.strictObject({ path: z.string(), content: z.string() }),
  async run({ path, content }, context) {
    const { files } = requireWorkspace(context);
    const real = files.writable(path);
    const shown = files.shown(real);
    const current = await files
      .read(real, (file) => file)
      .catch((error: unknown) => (codeOf(error) === 'not_found' ? undefined : Promise.reject(error)));
    const before = (current?.bytes && cleanText(current.bytes)) ?? '';
    refuseFoldedLines(content, before);
    if (content.includes(REDACTED)) refuseRedaction(before, content, context);
    // The check is skipped if nothing can be lost: the file is empty, or already holds this text.
    if (current?.stats.size && !(content && before === content))
      refuseUnseen(current, before, seenLines(context, real), shown);
    if (losesKey(before, content, context))
      throw new LonghaulError(
        'placeholder',
        `${shown} holds a key that this would destroy, so it was not overwritten. ${KEY_REMEDY} If the key must go, use a command.`,
      );
    const version = await files.write(
      real,
      encodeAsDeclared(current?.bytes, await encodeLike(current?.bytes, content)),
    );
    const lines = splitLines(content).length;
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
    const { files } = requireWorkspace(context);
    const real = files.writable(path);
    const shown = files.shown(real);
    if (old_string === '')
      throw new LonghaulError('invalid_arguments', 'old_string is empty. To create a file, use write_file.');
    if (old_string === new_string)
      throw new LonghaulError('invalid_arguments', 'old_string and new_string are the same.');
    if (!old_string.isWellFormed() || !new_string.isWellFormed())
      throw new LonghaulError('invalid_arguments', 'old_string or new_string has half of a character. Send it whole.');
    refuseFoldedLines(new_string, old_string);
    const { bytes, version: before } = await files.read(real, (file) => file);
    if (!bytes)
      throw new LonghaulError(
        'too_large',
        `${shown} is over ${MAX_LOADED_BYTES / 1024 / 1024} MB. Edit it with a command, such as sed.`,
      );
    const file = decode(bytes);
    if (!file) throw new LonghaulError('binary', `${shown} is not text.`);

    const edit = findReplacement(file.text, old_string, new_string, replace_all);
    if (edit.type === 'absent') {
      if (old_string.includes(REDACTED) && !edit.nearLine)
        throw new LonghaulError('no_match', `old_string is not in ${shown}. ${KEY_REMEDY}`);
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
    if (edit.count * (new_string.length - old_string.length) > MAX_GROWTH_CHARS)
      throw new LonghaulError(
        'too_large',
        `Replacing ${edit.count} matches would add over ${MAX_GROWTH_CHARS / 1024 / 1024} MB to ${shown}. Use a command, such as sed.`,
      );
    if (edit.count > 1) refuseHiddenMatches(file.text, old_string, edit.count, context);
    const edited = encodeAsDeclared(bytes, applySplices(bytes, file, edit.splices));
    if (new_string.includes(REDACTED)) refuseRedaction(file.text, decode(edited)?.text ?? '', context);
    const version = await files.write(real, edited);
    // An edit shows the agent no more of the file, so a file that was unread or stale stays so.
    const seen = seenLines(context, real);
    const growth = edit.count * (new_string.split('\n').length - old_string.split('\n').length);
    return {
      text: edit.count > 1 ? `Replaced ${edit.count} matches.` : `Edited at line ${edit.line}.`,
      did: `edited ${shown}`,
      file:
        seen?.version === before
          ? encodeSeen(real, { version, unseen: afterEdit(seen, edit.line, growth) })
          : undefined,
    };
  },
});

export const WRITING_TOOLS = [writeFile, editFile];
