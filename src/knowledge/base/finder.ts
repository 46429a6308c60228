// Searches a base's sources, and returns the passages with their citations.
import { readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, type Env, hashOf, stateFolder } from '../../core/index.js';
import { resolveEmbedder, type SdkEmbeddingModel } from '../../model/index.js';
import { cacheEmbeddings, SearchIndex } from '../search/index.js';
import { type Freshness, isRevised, type Source } from './source.js';

export interface Citation {
  source: string;
  /** The passage's first and last line, counted from 1. */
  lines: [number, number];
  hash: string;
  date: string;
  freshness: Freshness;
  /** Whether a knowledge job wrote this text. If so, the lines refer to the base's copy, not to a file. */
  revised: boolean;
  text: string;
}

export interface Findings {
  /** The best passage comes first. */
  passages: Citation[];
  /** If there is an embedding model but only words were matched, this says why. */
  degraded?: string;
}

export interface FinderOptions {
  /** `PROVIDER/ID` or an AI SDK model, for searching by meaning too. The default is `LONGHAUL_EMBEDDING_MODEL`. */
  embeddingModel?: string | SdkEmbeddingModel;
  /** The environment that keys and `LONGHAUL_HOME` are read from. The default is `process.env`. */
  env?: Env;
  fetch?: typeof fetch;
}

export interface Search {
  query: string;
  limit?: number;
  signal?: AbortSignal;
  /** The folder that holds the base. It is the key of the base's stored index. */
  top: string;
  sources: readonly Source[];
  checkFreshness: (source: Source) => Promise<Freshness>;
}

const DEFAULT_LIMIT = 5;
/** Only a base of this size gets a stored index. A smaller one is indexed in a fraction of a second. */
const MIN_CHARS_TO_STORE = 500_000;
const MAX_STORED_INDEXES = 16;
const STALE: Partial<Record<Freshness, string>> = {
  changed: 'STALE: the file has changed',
  missing: 'STALE: the file is gone',
};

export function citationLine({ source, lines: [first, last], hash, date, freshness, revised }: Citation): string {
  const remarks = [hash.slice(0, 12), date.slice(0, 10), revised && 'revised', STALE[freshness]].filter(Boolean);
  return `${source.replaceAll('\n', '\\n')}:${first}${last > first ? `-${last}` : ''} (${remarks.join(', ')})`;
}

const countNewlines = (text: string) => text.split('\n').length - 1;

/** Keeps only the most recently used indexes, because each evaluation's workspace would leave one behind. */
function evictOldIndexes(path: string): void {
  attempt(() => utimesSync(path, new Date(), new Date()));
  attempt(() => {
    const indexes = readdirSync(dirname(path)).map((name) => join(dirname(path), name));
    const newestFirst = indexes.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    for (const old of newestFirst.slice(MAX_STORED_INDEXES)) rmSync(old);
  });
}

export function createFinder({ embeddingModel, env = process.env, fetch }: FinderOptions) {
  const cache = join(stateFolder(env), 'cache/knowledge');
  let vectors: ReturnType<typeof cacheEmbeddings> | undefined;

  return async ({ query, limit = DEFAULT_LIMIT, signal, top, sources, checkFreshness }: Search): Promise<Findings> => {
    const embedder = resolveEmbedder(embeddingModel, { env, fetch });
    vectors ??= embedder && cacheEmbeddings(embedder, join(cache, 'vectors.db'));
    const isLarge = sources.reduce((chars, { text }) => chars + text.length, 0) >= MIN_CHARS_TO_STORE;
    const path = isLarge ? join(cache, 'words', `${hashOf(top)}.db`) : undefined;
    if (path) evictOldIndexes(path);

    const index = new SearchIndex(vectors, path);
    const documents = new Map(sources.map((source) => [{ title: source.name, text: source.text }, source]));
    index.replaceAll([...documents.keys()]);
    const { hits, degraded } = await index.passages(query, { limit, signal }).finally(() => index.close());

    const passages: Citation[] = [];
    for (const { document, start, text } of hits) {
      const source = documents.get(document) as Source;
      const { name, hash, date } = source;
      const first = 1 + countNewlines(source.text.slice(0, start));
      const freshness =
        passages.find((earlier) => earlier.source === name)?.freshness ?? (await checkFreshness(source));
      const lines: Citation['lines'] = [first, first + countNewlines(text)];
      passages.push({ source: name, lines, hash, date, freshness, revised: isRevised(source), text });
    }
    return { passages, degraded };
  };
}
