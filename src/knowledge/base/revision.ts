// Pure functions that read and edit a snapshot of a knowledge base.
import { DETACHED, parseRecord, recordPath, serializeSource } from './file-store.js';
import { type Source, sha256 } from './source.js';

/** The files of a base, by their paths from the top of the project. */
type Snapshot = Readonly<Record<string, string>>;

/** Maps a source's name to its new text, or to null to remove it. */
export type Edits = Record<string, string | null>;

export function parseSnapshot(snapshot: Snapshot): Map<string, Source> {
  const records = Object.entries(snapshot).filter(([path]) => path !== DETACHED);
  return new Map(records.map(([path, record]) => parseRecord(path, record)).map((source) => [source.name, source]));
}

/** A revised source keeps the hash of its original file, so it still goes stale when that file changes. */
export function reviseSnapshot(snapshot: Snapshot, edits: Edits, date: string): Record<string, string> {
  const [sources, after] = [parseSnapshot(snapshot), new Map(Object.entries(snapshot))];
  for (const [name, given] of Object.entries(edits)) {
    const text = given?.replace(/\r\n?/g, '\n').toWellFormed();
    const before = sources.get(name);
    if (!text?.trim()) after.delete(recordPath(name));
    else if (text !== before?.text) after.set(...serializeSource({ ...before, name, text, hash: sha256(text), date }));
  }
  return Object.fromEntries(after);
}
