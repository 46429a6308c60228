// Stores what the user typed in each folder, one JSON string per line, so that Up recalls it in a later chat.
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Env, findSecretValues, hashOf, scrub, stateFolder } from '../../../core/index.js';

const MAX_ENTRIES = 500;
const MAX_ENTRY_CHARS = 5000;

function parseEntry(line: string): string[] {
  try {
    const entry: unknown = JSON.parse(line);
    return typeof entry === 'string' ? [entry] : [];
  } catch {
    return [];
  }
}

/** History is only a convenience, so errors in reading or writing its file are ignored. */
export function openHistory(root: string, env: Env): { entries: string[]; add(text: string): void } {
  const file = join(stateFolder(env), 'history', `${hashOf(root, 16)}.jsonl`);
  const serialize = (text: string) => `${JSON.stringify(scrub(text, findSecretValues(env)))}\n`;
  let entries: string[] = [];
  try {
    const all = readFileSync(file, 'utf8').split('\n').flatMap(parseEntry);
    entries = all.slice(-MAX_ENTRIES);
    if (all.length > 2 * MAX_ENTRIES) writeFileSync(file, entries.map(serialize).join(''));
  } catch {}
  return {
    entries,
    add(text) {
      if (text.length > MAX_ENTRY_CHARS) return;
      try {
        mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
        appendFileSync(file, serialize(text), { mode: 0o600 });
      } catch {}
    },
  };
}
