// A knowledge base, as its owner uses it.
import { resolve } from 'node:path';
import { z } from 'zod';
import {
  byCodeUnit,
  type Clock,
  LonghaulError,
  messageOf,
  parseOrThrow,
  scrub,
  systemClock,
} from '../../core/index.js';
import { folderOf, openWorkspace, realPathOf, secretFilesOf } from '../../workspace/index.js';
import { baseAbove, fileStore } from './file-store.js';
import { type FinderOptions, type Findings, finderOf } from './finder.js';
import { freshnessOf, readSource, sourcesBeneath } from './reading.js';
import { type Freshness, isRevised, isWithin, type KnowledgeStore, nameOf, type Source } from './source.js';

export interface KnowledgeOptions extends FinderOptions {
  /** Where relative paths start. The current folder unless given. */
  root?: string;
  /** In place of the files in the project's `.longhaul/knowledge`. */
  store?: KnowledgeStore;
  clock?: Clock;
}

/** The names of sources. */
export interface Added {
  added: string[];
  updated: string[];
  unchanged: string[];
  skipped: { source: string; reason: string }[];
}

export interface SourceStatus extends Pick<Source, 'hash' | 'date'> {
  source: string;
  freshness: Freshness;
  revised: boolean;
}

export interface KnowledgeBase {
  /** Adds files and folders, or reads them again. If a file that is named cannot be read, it rejects and adds nothing. */
  add(paths: readonly string[]): Promise<Added>;
  /** Forgets the sources at or beneath these paths, and gives their names. Their files stay. */
  remove(paths: readonly string[]): Promise<string[]>;
  search(query: string, options?: { limit?: number; signal?: AbortSignal }): Promise<Findings>;
  /** Every source, by name. */
  status(): Promise<SourceStatus[]>;
}

const AT_ONCE = 16;
/** A search holds every text in memory. */
const MAX_BASE_MB = 256;
const pathsSchema = z.array(z.string().min(1)).min(1);
const searchSchema = z.object({
  query: z.string().trim().min(1).max(2000),
  limit: z.int().min(1).max(1000).optional(),
});

async function inBatches<Item, Result>(items: readonly Item[], work: (item: Item) => Promise<Result>) {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += AT_ONCE)
    results.push(...(await Promise.all(items.slice(start, start + AT_ONCE).map(work))));
  return results;
}

/** The nearest base from `root` up to the top of its git repository, where a new one is made. */
export function openKnowledge(options: KnowledgeOptions = {}): KnowledgeBase {
  const { env = process.env, clock = systemClock } = options;
  const root = folderOf(options.root ?? '.');
  // An agent's view of the files, since agents will read whatever is added: it leaves out the user's credentials.
  const { files, project } = openWorkspace({ root, sandbox: false }, { conversation: 'knowledge', hidden: [], env });
  const top = baseAbove(root) ?? project;
  const { store = fileStore(top) } = options;
  const find = finderOf(options);
  const checked = (paths: readonly string[]) =>
    parseOrThrow(pathsSchema, paths, 'invalid_request', 'The list of paths');
  const sources = async () => (await store.list()).toSorted((a, b) => byCodeUnit(a.name, b.name));

  /** Each file's real path, and whether it was named itself. */
  async function filesAt(paths: readonly string[]): Promise<Map<string, boolean>> {
    const found = new Map<string, boolean>();
    for (const path of checked(paths)) {
      const realPath = files.readable(path);
      if (!(await files.stat(realPath)).isDirectory()) found.set(realPath, true);
      else for (const file of await sourcesBeneath(files, realPath)) found.set(file, found.get(file) ?? false);
    }
    return found;
  }

  async function add(paths: readonly string[]): Promise<Added> {
    const held = new Map((await sources()).map((source) => [source.name, source]));
    let chars = [...held.values()].reduce((sum, { text }) => sum + text.length, 0);
    const result: Added = { added: [], updated: [], unchanged: [], skipped: [] };
    const date = new Date(clock.now()).toISOString();
    const changed: Source[] = [];
    const secretFiles = await secretFilesOf(root);
    await secretFiles.walked;
    for (const [realPath, isNamed] of await filesAt(paths)) {
      const name = nameOf(top, realPath);
      const before = held.get(name);
      try {
        const { text: whole, hash } = await readSource(files, realPath);
        // The text is stored, and goes to the provider of embeddings.
        secretFiles.read(realPath);
        const text = scrub(whole, [secretFiles.secrets]);
        if (before?.fileHash === hash) {
          result.unchanged.push(name);
          continue;
        }
        if (before && isRevised(before))
          throw new LonghaulError(
            'revised_source',
            `A knowledge job revised ${name}. Remove it first to give that up.`,
          );
        result[before ? 'updated' : 'added'].push(name);
        changed.push({ name, text, hash, fileHash: hash, date });
        chars += text.length - (before?.text.length ?? 0);
      } catch (error) {
        if (isNamed) throw error;
        result.skipped.push({ source: name, reason: messageOf(error) });
      }
      if (chars > MAX_BASE_MB * 1024 * 1024)
        throw new LonghaulError('knowledge_full', `A knowledge base holds ${MAX_BASE_MB} MB of text. Add fewer files.`);
    }
    await inBatches(changed, (source) => store.put(source));
    return result;
  }

  async function remove(paths: readonly string[]): Promise<string[]> {
    const held = (await sources()).map(({ name }) => name);
    const doomed = checked(paths).flatMap((path) => {
      // As a path from here, as where that leads, or as `status` shows it.
      const readings = [files.absolute(path), realPathOf(files.absolute(path)), resolve(top, path)];
      const matches = readings.map((reading) => held.filter((name) => isWithin(nameOf(top, reading), name)));
      const names = matches.find(({ length }) => length);
      if (names) return names;
      throw new LonghaulError('no_source', `The knowledge base has no source at ${path}. See: longhaul kb status`);
    });
    const names = [...new Set(doomed)];
    await inBatches(names, (name) => store.delete(name));
    return names;
  }

  return {
    add,
    remove,
    search: async (query, { limit, signal } = {}) =>
      find({
        ...parseOrThrow(searchSchema, { query, limit }, 'invalid_request', 'The search'),
        signal,
        top,
        sources: await sources(),
        freshnessOf: (source) => freshnessOf(source, { files, top }),
      }),
    status: async () =>
      inBatches(await sources(), async (source) => ({
        source: source.name,
        hash: source.hash,
        date: source.date,
        freshness: await freshnessOf(source, { files, top }),
        revised: isRevised(source),
      })),
  };
}
