// Edits to a snapshot of a knowledge base. Pure.
import { DETACHED, pathOf, recordOf, sourceIn } from './file-store.js';
import { type Source, sha256 } from './source.js';

/** The files of a base, by their paths from the top of the project. */
type Snapshot = Readonly<Record<string, string>>;

/** New texts by the names of their sources. Null removes one. */
export type Edits = Record<string, string | null>;

export function sourcesIn(snapshot: Snapshot): Map<string, Source> {
  const records = Object.entries(snapshot).filter(([path]) => path !== DETACHED);
  return new Map(records.map(([path, record]) => sourceIn(path, record)).map((source) => [source.name, source]));
}

/** A revised source remembers the file that it came from, and so still goes stale when that changes. */
export function revised(snapshot: Snapshot, edits: Edits, date: string): Record<string, string> {
  const [sources, after] = [sourcesIn(snapshot), new Map(Object.entries(snapshot))];
  for (const [name, given] of Object.entries(edits)) {
    const text = given?.replace(/\r\n?/g, '\n').toWellFormed();
    const before = sources.get(name);
    if (!text?.trim()) after.delete(pathOf(name));
    else if (text !== before?.text) after.set(...recordOf({ ...before, name, text, hash: sha256(text), date }));
  }
  return Object.fromEntries(after);
}
