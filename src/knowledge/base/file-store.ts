// The built-in store: one text file a source, so writers need no lock and a change to the base is a change to files.
import { constants, existsSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import { attempt, byCodeUnit, codeOf, hashOf, LonghaulError, messageOf, refuseNewer } from '../../core/index.js';
import { cleanText, isInside, projectFoldersOf, realPathOf, writeAtomically } from '../../workspace/index.js';
import type { KnowledgeStore, Source } from './source.js';

export const FOLDER = '.longhaul/knowledge';
/** Lies in a snapshot, which travels without the sources' files, so that they are not all taken to be missing. */
export const DETACHED = `${FOLDER}/DETACHED`;
const FORMAT = 1;
const RECORD = /-[0-9a-f]{16}\.txt$/;

const digest = z.string().regex(/^[0-9a-f]{64}$/);
const headSchema = z.object({
  format: z.literal(FORMAT),
  name: z.string().regex(/^[^\0]+$/),
  hash: digest,
  fileHash: digest.optional(),
  date: z.iso.datetime(),
});

/** From the top of the project. */
export function pathOf(name: string): string {
  const hint = basename(name).replace(/[^A-Za-z0-9]+/g, '-');
  return `${FOLDER}/${hint.replace(/^-/, '').slice(0, 60) || 'source'}-${hashOf(name, 16)}.txt`;
}

/** A line of JSON, then the text. */
export function recordOf({ name, hash, fileHash, date, text }: Source): [path: string, record: string] {
  return [pathOf(name), `${JSON.stringify({ format: FORMAT, name, hash, fileHash, date })}\n${text}`];
}

export function sourceIn(path: string, record: string): Source {
  const [line = ''] = record.split('\n', 1);
  const head: unknown = attempt(() => JSON.parse(line));
  refuseNewer(head, FORMAT, path);
  const { data } = headSchema.safeParse(head);
  if (!data || basename(pathOf(data.name)) !== basename(path))
    throw new LonghaulError('knowledge_damaged', `${path} is damaged. Delete it, and add its source again.`);
  const { name, hash, fileHash, date } = data;
  return { name, hash, fileHash, date, text: record.slice(line.length + 1) };
}

/** A project is someone else's work, so a link in it must not have other files read or written. */
function folderIn(top: string): string {
  const folder = realPathOf(join(top, FOLDER));
  if (isInside(top, folder)) return folder;
  throw new LonghaulError('knowledge_outside', `${join(top, FOLDER)} is a link out of the project. Make it a folder.`);
}

function recordNamesIn(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isFile() && RECORD.test(entry.name)).map(({ name }) => name);
}

/** Read in line, which for thousands of small files is several times quicker than through the thread pool. */
function recordsAt(top: string): [path: string, record: string][] {
  const folder = folderIn(top);
  const flag = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  return recordNamesIn(folder).flatMap((name) => {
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

const holdsBase = (folder: string) => attempt(() => recordNamesIn(join(folder, FOLDER)).length);

/** The nearest folder of the project that has a knowledge base, from the real path `root` upwards. */
export const baseAbove = (root: string): string | undefined => projectFoldersOf(root).find(holdsBase);

/**
 * The base's files by their paths from `top`, to be laid in another workspace. None if there is no base. It leaves out
 * what was read from the `hidden` files and folders, as a suite's graders are when the whole project has been added.
 */
export function snapshotOf(top: string | undefined, hidden: readonly string[] = []): Record<string, string> {
  if (!top) return {};
  const places = hidden.map((path) => realPathOf(resolve(path)));
  const records = recordsAt(top)
    .filter(([path, record]) => {
      const file = resolve(top, sourceIn(join(top, path), record).name);
      return !places.some((place) => isInside(place, file));
    })
    .sort(([a], [b]) => byCodeUnit(a, b));
  return records.length ? { ...Object.fromEntries(records), [DETACHED]: '' } : {};
}

/** Keeps a knowledge base in `.longhaul/knowledge` of this folder. */
export function fileStore(folder: string): KnowledgeStore {
  const top = realPathOf(resolve(folder));
  const fileOf = (path: string) => join(folderIn(top), basename(path));
  const explained = <T>(work: () => Promise<T>) =>
    work().catch((error: unknown) => {
      if (error instanceof LonghaulError) throw error;
      throw new LonghaulError('knowledge_unusable', `Cannot use ${join(top, FOLDER)}: ${messageOf(error)}`);
    });
  return {
    list: () => explained(async () => recordsAt(top).map(([path, record]) => sourceIn(join(top, path), record))),
    put: (source) =>
      explained(async () => {
        const [path, record] = recordOf(source);
        const file = fileOf(path);
        await mkdir(dirname(file), { recursive: true });
        await writeAtomically(file, record);
      }),
    delete: (name) => explained(async () => rm(fileOf(pathOf(name)), { force: true })),
  };
}
