// From a question to passages with citations.
import { readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, type Env, hashOf, stateFolder } from '../../core/index.js';
import { resolveEmbedder, type SdkEmbeddingModel } from '../../model/index.js';
import { payingOnce, SearchIndex } from '../search/index.js';
import { type Freshness, isRevised, type Source } from './source.js';

export interface Citation {
  source: string;
  /** The first and the last, from 1. */
  lines: [number, number];
  hash: string;
  date: string;
  freshness: Freshness;
  /** A knowledge job wrote this text, so the lines are those of the base's copy, not of a file. */
  revised: boolean;
  text: string;
}

export interface Findings {
  /** The best first. */
  passages: Citation[];
  /** Why only words were matched, though there is an embedding model. */
  degraded?: string;
}

export interface FinderOptions {
  /** `PROVIDER/ID` or an AI SDK model, to search by meaning too. `LONGHAUL_EMBEDDING_MODEL` unless given. */
  embeddingModel?: string | SdkEmbeddingModel;
  /** Where keys and `LONGHAUL_HOME` are read. `process.env` unless given. */
  env?: Env;
  fetch?: typeof fetch;
}

export interface Search {
  query: string;
  limit?: number;
  signal?: AbortSignal;
  /** Names the base, so that its index is found again. */
  top: string;
  sources: readonly Source[];
  freshnessOf: (source: Source) => Promise<Freshness>;
}

const DEFAULT_LIMIT = 5;
/** A smaller base is indexed afresh in a fraction of a second. */
const STORED_FROM_CHARS = 500_000;
const STORED_INDEXES = 16;
const STALE: Partial<Record<Freshness, string>> = {
  changed: 'STALE: the file has changed',
  missing: 'STALE: the file is gone',
};

export function citationLine({ source, lines: [first, last], hash, date, freshness, revised }: Citation): string {
  const remarks = [hash.slice(0, 12), date.slice(0, 10), revised && 'revised', STALE[freshness]].filter(Boolean);
  return `${source.replaceAll('\n', '\\n')}:${first}${last > first ? `-${last}` : ''} (${remarks.join(', ')})`;
}

const newlinesIn = (text: string) => text.split('\n').length - 1;

/** Every evaluation's workspace is a base of its own, so only the indexes that were used last are kept. */
function makeRoomFor(path: string): void {
  attempt(() => utimesSync(path, new Date(), new Date()));
  attempt(() => {
    const indexes = readdirSync(dirname(path)).map((name) => join(dirname(path), name));
    const newestFirst = indexes.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
    for (const old of newestFirst.slice(STORED_INDEXES)) rmSync(old);
  });
}

export function finderOf({ embeddingModel, env = process.env, fetch }: FinderOptions) {
  const cache = join(stateFolder(env), 'cache/knowledge');
  let vectors: ReturnType<typeof payingOnce> | undefined;

  return async ({ query, limit = DEFAULT_LIMIT, signal, top, sources, freshnessOf }: Search): Promise<Findings> => {
    const embedder = resolveEmbedder(embeddingModel, { env, fetch });
    vectors ??= embedder && payingOnce(embedder, join(cache, 'vectors.db'));
    const isLarge = sources.reduce((chars, { text }) => chars + text.length, 0) >= STORED_FROM_CHARS;
    const path = isLarge ? join(cache, 'words', `${hashOf(top)}.db`) : undefined;
    if (path) makeRoomFor(path);

    const index = new SearchIndex(vectors, path);
    const documents = new Map(sources.map((source) => [{ title: source.name, text: source.text }, source]));
    index.replaceAll([...documents.keys()]);
    const { hits, degraded } = await index.passages(query, { limit, signal }).finally(() => index.close());

    const passages: Citation[] = [];
    for (const { document, start, text } of hits) {
      const source = documents.get(document) as Source;
      const { name, hash, date } = source;
      const first = 1 + newlinesIn(source.text.slice(0, start));
      const freshness = passages.find((earlier) => earlier.source === name)?.freshness ?? (await freshnessOf(source));
      const lines: Citation['lines'] = [first, first + newlinesIn(text)];
      passages.push({ source: name, lines, hash, date, freshness, revised: isRevised(source), text });
    }
    return { passages, degraded };
  };
}
