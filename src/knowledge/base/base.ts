// `openKnowledge`, with which a program or `longhaul kb` adds, removes, lists and searches sources.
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
import { loadSecretFiles, openWorkspace, realPathOf, resolveFolder } from '../../workspace/index.js';
import { fileStore, findKnowledgeRoot } from './file-store.js';
import { createFinder, type FinderOptions, type Findings } from './finder.js';
import { checkFreshness, listSourceFiles, readSource } from './reading.js';
import { type Freshness, isRevised, isWithin, type KnowledgeStore, type Source, sourceName } from './source.js';

export interface KnowledgeOptions extends FinderOptions {
  /** The folder that relative paths start from. The default is the current folder. */
  root?: string;
  /** A store to use instead of the files in the project's `.longhaul/knowledge`. */
  store?: KnowledgeStore;
  clock?: Clock;
}

/** The names of the sources, grouped by what `add` did with them. */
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
  /**
   * Adds files and folders, or reads them again. If a file given by name is unreadable, it rejects and adds nothing.
   */
  add(paths: readonly string[]): Promise<Added>;
  /** Removes the sources at or beneath these paths, and returns their names. Their files are not deleted. */
  remove(paths: readonly string[]): Promise<string[]>;
  search(query: string, options?: { limit?: number; signal?: AbortSignal }): Promise<Findings>;
  /** Lists every source, sorted by name. */
  status(): Promise<SourceStatus[]>;
}

const BATCH_SIZE = 16;
/** The size is limited because a search holds every text in memory. */
const MAX_BASE_MB = 256;
const pathsSchema = z.array(z.string().min(1)).min(1);
const searchSchema = z.object({
  query: z.string().trim().min(1).max(2000),
  limit: z.int().min(1).max(1000).optional(),
});

async function inBatches<Item, Result>(items: readonly Item[], work: (item: Item) => Promise<Result>) {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += BATCH_SIZE)
    results.push(...(await Promise.all(items.slice(start, start + BATCH_SIZE).map(work))));
  return results;
}

/**
 * Opens the nearest knowledge base between `root` and the top of its git repository. If there is none, a new one is
 * made at the top.
 */
export function openKnowledge(options: KnowledgeOptions = {}): KnowledgeBase {
  const { env = process.env, clock = systemClock } = options;
  const root = resolveFolder(options.root ?? '.');
  // Agents will read whatever is added, so files are read through a workspace, which hides the user's credentials.
  const { files, project } = openWorkspace({ root, sandbox: false }, { conversation: 'knowledge', hidden: [], env });
  const top = findKnowledgeRoot(root) ?? project;
  const { store = fileStore(top) } = options;
  const find = createFinder(options);
  const parsePaths = (paths: readonly string[]) =>
    parseOrThrow(pathsSchema, paths, 'invalid_request', 'The list of paths');
  const sources = async () => (await store.list()).toSorted((a, b) => byCodeUnit(a.name, b.name));

  /** Maps each file's real path to whether it was given by name, rather than found in a folder. */
  async function expandPaths(paths: readonly string[]): Promise<Map<string, boolean>> {
    const found = new Map<string, boolean>();
    for (const path of parsePaths(paths)) {
      const realPath = files.readable(path);
      if (!(await files.stat(realPath)).isDirectory()) found.set(realPath, true);
      else for (const file of await listSourceFiles(files, realPath)) found.set(file, found.get(file) ?? false);
    }
    return found;
  }

  async function add(paths: readonly string[]): Promise<Added> {
    const existing = new Map((await sources()).map((source) => [source.name, source]));
    let chars = [...existing.values()].reduce((sum, { text }) => sum + text.length, 0);
    const result: Added = { added: [], updated: [], unchanged: [], skipped: [] };
    const date = new Date(clock.now()).toISOString();
    const changed: Source[] = [];
    const secretFiles = await loadSecretFiles(root);
    await secretFiles.walked;
    for (const [realPath, isNamed] of await expandPaths(paths)) {
      const name = sourceName(top, realPath);
      const before = existing.get(name);
      try {
        const { text: whole, hash } = await readSource(files, realPath);
        // Secrets are redacted, because the text is stored and is sent to the provider of embeddings.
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
    const existing = (await sources()).map(({ name }) => name);
    const matched = parsePaths(paths).flatMap((path) => {
      // The path may be relative to `root`, may go through a link, or may be a name as `status` shows it.
      const readings = [files.absolute(path), realPathOf(files.absolute(path)), resolve(top, path)];
      const matches = readings.map((reading) => existing.filter((name) => isWithin(sourceName(top, reading), name)));
      const names = matches.find(({ length }) => length);
      if (names) return names;
      throw new LonghaulError('no_source', `The knowledge base has no source at ${path}. See: longhaul kb status`);
    });
    const names = [...new Set(matched)];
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
        checkFreshness: (source) => checkFreshness(source, { files, top }),
      }),
    status: async () =>
      inBatches(await sources(), async (source) => ({
        source: source.name,
        hash: source.hash,
        date: source.date,
        freshness: await checkFreshness(source, { files, top }),
        revised: isRevised(source),
      })),
  };
}
