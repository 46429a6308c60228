// Carries pinned results, such as loaded skills, over a compaction that removes their messages.
import { charsToTokens } from '../core/index.js';
import type { Sections } from '../journal/index.js';
import { callsIn, type Item } from './context.js';
import { latestSections } from './notes.js';

/** A carried result becomes a section of the context note. Its name is this prefix and the result's subject. */
const PINNED = 'pinned ';

export const isCarried = (section: string): boolean => section.startsWith(PINNED);

const pinnedResults = (items: readonly Item[]) =>
  items.flatMap(callsIn).flatMap(({ result }) => (result?.pinned && result.view ? { ...result, ...result.view } : []));

/** Returns the newest pinned results that fit in `tokens` as sections, and the subjects of the others as `lost`. */
export function carryPinned(
  evicted: readonly Item[],
  kept: readonly Item[],
  tokens: number,
): { sections: Sections; lost: string[] } {
  const texts = new Map<string, string | undefined>();
  for (const [name, text] of Object.entries(latestSections(evicted)))
    if (isCarried(name)) texts.set(name.slice(PINNED.length), text);

  const [leaving, staying] = [pinnedResults(evicted), pinnedResults(kept)];
  const newest = new Map([...leaving, ...staying].map(({ subject, version }) => [subject, version]));
  for (const { subject, version, text, basedOn } of leaving) {
    if (basedOn) continue;
    texts.delete(subject);
    texts.set(subject, version === newest.get(subject) ? `Loaded ${subject}:\n${text}` : undefined);
  }
  for (const { subject, basedOn } of staying) if (!basedOn) texts.delete(subject);

  const carried: [string, string][] = [];
  const lost: string[] = [];
  let room = tokens;
  for (const [subject, text] of [...texts].reverse()) {
    if (text !== undefined && charsToTokens(text.length) <= room) {
      room -= charsToTokens(text.length);
      carried.unshift([PINNED + subject, text]);
    } else {
      lost.unshift(subject);
    }
  }
  return { sections: Object.fromEntries(carried), lost };
}
