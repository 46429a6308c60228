// The knowledge base as a surface of a search. A candidate is JSON: {"edits": {"NAME": "its new text" or null}}.
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { z } from 'zod';
import { attempt, LonghaulError, parseOrThrow } from '../../../core/index.js';
import {
  findKnowledgeRoot,
  MAX_SOURCE_BYTES,
  parseSnapshot,
  reviseSnapshot,
  snapshotKnowledge,
} from '../../../knowledge/base/index.js';
import { resolveFolder } from '../../../workspace/index.js';
import type { Subject } from '../../eval/index.js';
import type { Change, OpenSurface } from '../types.js';

/** A new source's name must be a relative path with no hidden part. */
export const isNewName = (name: string): boolean =>
  name === posix.normalize(name) && name.length < 500 && !/^\/|\/$|(^|\/)\.|\p{Cc}/u.test(name);

const text = z
  .string()
  .max(MAX_SOURCE_BYTES)
  .regex(/^[^\0]*$/, 'must be text');
const candidateSchema = z.strictObject({
  edits: z.record(z.string(), text.nullable()),
  /** The date is part of the candidate, because a candidate must give the same snapshot whenever it is realized. */
  date: z.iso.datetime().optional(),
});

/** `root` is a folder of the project. Sources that were read from `hidden` are neither shown nor changed. */
export async function knowledgeSurface(root: string, agent: Subject, hidden?: readonly string[]): Promise<OpenSurface> {
  const top = findKnowledgeRoot(resolveFolder(root));
  if (!top) throw new LonghaulError('no_knowledge', 'There is no knowledge base. Start one: longhaul kb add PATH');
  const before = snapshotKnowledge(top, hidden);
  const sources = parseSnapshot(before);
  const newest = [...sources.values()].reduce((latest, { date }) => (date > latest ? date : latest), '');
  const baseline = { ...agent, files: before };

  /** A change's `before` is read from the disk, so it has whatever line ends the checkout gave the file. */
  const readChange = async (path: string, after: string | null): Promise<Change> => ({
    path: join(top, path),
    before: path in before ? await readFile(join(top, path), 'utf8') : null,
    after,
  });

  return {
    name: 'knowledge',
    baseline,
    current: '{"edits":{}}',
    async realize(candidate) {
      const given: unknown = attempt(() => JSON.parse(candidate));
      const { edits, date = newest } = parseOrThrow(candidateSchema, given, 'invalid_candidate', 'The candidate');
      const stray = Object.keys(edits).find((name) => !sources.has(name) && !isNewName(name));
      if (stray !== undefined)
        throw new LonghaulError('invalid_candidate', `"${stray}" cannot name a source. Use one like notes/tax.md.`);
      const files = reviseSnapshot(before, edits, date);
      const changed = Object.keys({ ...before, ...files }).filter((path) => before[path] !== files[path]);
      const changes: Change[] = [];
      for (const path of changed.sort()) changes.push(await readChange(path, files[path] ?? null));
      return { subject: { ...baseline, files }, changes };
    },
  };
}
