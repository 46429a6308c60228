// Context notes: state that moves is appended as it changes, and never touches the system prompt.
import type { Sections } from '../journal/index.js';
import type { Context, Item } from './context.js';

/** The section that carries changed project guides until a rebase can move them to the start of the prompt. */
export const GUIDES = 'guides';

export const noteSections = (item: Item): Sections =>
  Object.assign(
    {},
    ...(item.kind === 'user' ? item.parts.map((part) => (part.type === 'note' ? part.sections : {})) : []),
  );

/** Returns the newest text of each section of the context notes in `items`. */
export function latestSections(items: readonly Item[]): Sections {
  const noted: Sections = {};
  for (const item of items) if (item.kind === 'user') Object.assign(noted, noteSections(item));
  return noted;
}

/**
 * Returns the sections of `wanted` that the model has not been told yet. An empty section is left out, unless it
 * withdraws an earlier text.
 */
export function changedSections(context: Context, wanted: Sections): Sections {
  const noted: Sections = { [GUIDES]: context.guides, ...latestSections(context.items) };
  const changed: Sections = {};
  for (const [name, text] of Object.entries(wanted)) {
    const next = text || (noted[name] ? `The earlier ${name} section no longer holds.` : '');
    if (next && next !== noted[name]) changed[name] = next;
  }
  return changed;
}
