// The built-in store keeps one text file per source. Writers need no lock, and a change to the base is an ordinary
// change to files.
import { constants, existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { attempt, byCodeUnit, codeOf, hashOf, LonghaulError, messageOf, refuseNewer } from '../../core/index.js';
import { cleanText, isInside, projectFoldersOf, realPathOf, writeAtomically } from '../../workspace/index.js';
import type { KnowledgeStore, Source } from './source.js';

export const FOLDER = '.longhaul/knowledge';
/**
 * This file marks a snapshot. A snapshot lacks the sources' files, which would otherwise all be reported as missing.
 */
export const DETACHED = `${FOLDER}/DETACHED`;
const FORMAT = 1;
const RECORD = /-[0-9a-f]{16}\.txt$/;

const digest = z.string().regex(/^[0-9a-f]{64}$/);
const headerSchema = z.object({
  format: z.literal(FORMAT),
  name: z.string().regex(/^[^\0]+$/),
  hash: digest,
  fileHash: digest.optional(),
  date: z.iso.datetime(),
});

/** Returns the path of a source's record, relative to the top of the project. */
export function recordPath(name: string): string {
  const hint = basename(name).replace(/[^A-Za-z0-9]+/g, '-');
  return `${FOLDER}/${hint.replace(/^-/, '').slice(0, 60) || 'source'}-${hashOf(name, 16)}.txt`;
}

/** A record is one line of JSON, followed by the source's text. */
export function serializeSource({ name, hash, fileHash, date, text }: Source): [path: string, record: string] {
  return [recordPath(name), `${JSON.stringify({ format: FORMAT, name, hash, fileHash, date })}\n${text}`];
}

export function parseRecord(path: string, record: string): Source {
  const [line = ''] = record.split('\n', 1);
  const head: unknown = attempt(() => JSON.parse(line));
  refuseNewer(head, FORMAT, path);
  const { data } = headerSchema.safeParse(head);
  if (!data || basename(recordPath(data.name)) !== basename(path))
    throw new LonghaulError('knowledge_damaged', `${path} is damaged. Delete it, and add its source again.`);
  const { name, hash, fileHash, date } = data;
  return { name, hash, fileHash, date, text: record.slice(line.length + 1) };
}

/** A project may be untrusted, so a link in it must not redirect reads or writes to files outside it. */
function resolveBaseFolder(top: string): string {
  const folder = realPathOf(join(top, FOLDER));
  if (isInside(top, folder)) return folder;
  throw new LonghaulError('knowledge_outside', `${join(top, FOLDER)} is a link out of the project. Make it a folder.`);
}

function listRecordNames(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isFile() && RECORD.test(entry.name)).map(({ name }) => name);
}

/** Reads synchronously, which is several times faster than the thread pool for thousands of small files. */
function readRecords(top: string): [path: string, record: string][] {
  const folder = resolveBaseFolder(top);
  const flag = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  return listRecordNames(folder).flatMap((name) => {
    try {
      // Node takes a number here too, though its types say otherwise.
      const bytes = readFileSync(join(folder, name), { flag: flag as unknown as string });
      return [[`${FOLDER}/${name}`, cleanText(bytes) ?? '']];
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return [];
      throw error;
    }
  });
}

const holdsBase = (folder: string) => attempt(() => listRecordNames(join(folder, FOLDER)).length);

/** Finds the project's nearest folder that has a knowledge base, from the real path `root` upwards. */
export const findKnowledgeRoot = (root: string): string | undefined => projectFoldersOf(root).find(holdsBase);

/**
 * Returns the base's files by their paths from `top`, to be copied into another workspace. It is empty if there is no
 * base. Sources that were read from the `hidden` paths are left out, such as a suite's graders when the whole project
 * has been added.
 */
export function snapshotKnowledge(top: string | undefined, hidden: readonly string[] = []): Record<string, string> {
  if (!top) return {};
  const places = hidden.map((path) => realPathOf(resolve(path)));
  const records = readRecords(top)
    .filter(([path, record]) => {
      const file = resolve(top, parseRecord(join(top, path), record).name);
      return !places.some((place) => isInside(place, file));
    })
    .sort(([a], [b]) => byCodeUnit(a, b));
  return records.length ? { ...Object.fromEntries(records), [DETACHED]: '' } : {};
}

/** Keeps a knowledge base in `.longhaul/knowledge` of this folder. */
export function fileStore(folder: string): KnowledgeStore {
  const top = realPathOf(resolve(folder));
  const fileOf = (path: string) => join(resolveBaseFolder(top), basename(path));
  const withClearErrors = <T>(work: () => Promise<T>) =>
    work().catch((error: unknown) => {
      if (error instanceof LonghaulError) throw error;
      throw new LonghaulError('knowledge_unusable', `Cannot use ${join(top, FOLDER)}: ${messageOf(error)}`);
    });
  return {
    list: () =>
      withClearErrors(async () => readRecords(top).map(([path, record]) => parseRecord(join(top, path), record))),
    put: (source) =>
      withClearErrors(async () => {
        const [path, record] = serializeSource(source);
        const file = fileOf(path);
        await mkdir(dirname(file), { recursive: true });
        await writeAtomically(file, record);
      }),
    delete: (name) => withClearErrors(async () => rm(fileOf(recordPath(name)), { force: true })),
  };
}
