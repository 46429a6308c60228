// Answers a repeated read with "unchanged" or a diff, which is cheaper than sending it again and folding it later.
import { splitLines } from '../core/index.js';
import type { View } from '../journal/index.js';
import { type Call, type Context, callsIn } from './context.js';
import { sum } from './size.js';

const UNCHANGED = 'Unchanged since';

/** Beyond this many changed lines a diff is slow to find and hard to follow. */
const MAX_EDITS = 400;

/** An earlier read of the same range that is still in the context, as a full copy or as a diff against a full copy. */
export interface EarlierCopy {
  call: Call;
  /** The total length of the diffs that the model already has to apply to the full copy. */
  changeChars: number;
}

export function findEarlierCopy(context: Context, view: View): EarlierCopy | undefined {
  const rounds = context.items.filter((item) => item.kind === 'round');
  const isSame = ({ result }: Call) => result?.view?.subject === view.subject && result.view.request === view.request;
  const copies = rounds.slice(0, -1).flatMap(callsIn).filter(isSame);

  // A model that asks again straight after a short answer, with nothing changed, wants the whole text.
  const justNow = rounds.slice(-2, -1).flatMap(callsIn).findLast(isSame)?.result;
  if (justNow?.basedOn && justNow.view?.version === view.version) return undefined;

  const withContent = copies.filter(({ result }) => !(result?.basedOn && result.text.startsWith(UNCHANGED)));
  const call = withContent.at(-1);
  const changes = withContent.slice(withContent.findLastIndex(({ result }) => !result?.basedOn) + 1);
  return call && { call, changeChars: sum(changes, ({ result }) => result?.text.length ?? 0) };
}

/** Returns "unchanged" or a diff to send in place of `text`, or undefined if the whole text serves better. */
export async function shortAnswer(
  id: string,
  text: string,
  view: View,
  earlier: EarlierCopy,
  earlierText: string,
): Promise<string | undefined> {
  const whole = `For the whole text: recall id=${id}`;
  const before = earlier.call.result?.view;
  let answer = `${UNCHANGED} you last read it. ${whole}`;
  if (text !== earlierText) {
    if (!view.whole || !before?.whole) return undefined;
    const { structuredPatch } = await import('diff');
    const patch = structuredPatch('', '', earlierText, text, '', '', {
      context: 1,
      maxEditLength: Math.min(MAX_EDITS, splitLines(text).length),
    });
    if (!patch) return undefined;
    const hunks = patch.hunks.map(
      (hunk) =>
        `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@\n${hunk.lines.join('\n')}\n`,
    );
    answer = `Changed since you last read it, by this diff alone. ${whole}\n${hunks.join('')}`;
  } else if (view.whole && view.version !== before?.version) {
    return undefined; // the file changed in a way that its text does not show, such as its line ends
  }
  return 2 * (earlier.changeChars + answer.length) < text.length ? answer : undefined;
}
