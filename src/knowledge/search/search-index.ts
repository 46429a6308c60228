// A full-text search index. With an embedder, it also searches by meaning.
import type Libsql from 'libsql';
import { byCodeUnit, hashOf, messageOf, queue } from '../../core/index.js';
import { Cache } from './cache.js';
import { anyWordQuery, cosine, fuse, type Span, splitPassages, splitWords } from './ranking.js';
import type { Vectors } from './vectors.js';

export interface Document {
  /** A word in the title counts for more than a word in the text. */
  title: string;
  /** A search can be narrowed to one kind of document. */
  kind?: string;
  text: string;
}

export interface Found<Hit> {
  /** The best hit comes first. */
  hits: Hit[];
  /** If there is an embedder but only words were matched, this says why. */
  degraded?: string;
}

export interface Passage<Doc> extends Span {
  document: Doc;
  vector?: ArrayLike<number>;
}

interface IndexedDocument<Doc> {
  document: Doc;
  /** The text is split on first use. Most documents of a stored index are never split. */
  passages?: Passage<Doc>[];
}

interface Query {
  limit: number;
  signal?: AbortSignal;
}

const TITLE_WEIGHT = 3;
/**
 * Only this many passages beyond the limit are fused. A lower one could not be lifted to the top by the other ranking.
 */
const FUSED_DEPTH = 200;
/** This is part of each document's key. Raise it whenever texts are split differently into passages or words. */
const INDEX_VERSION = 1;
const SCHEMA = `
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, body, tokenize = 'porter unicode61');
  CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, document TEXT NOT NULL, nth INTEGER NOT NULL);
  CREATE INDEX IF NOT EXISTS passages_by_document ON passages (document)`;

function cachedPassages<Doc extends Document>(entry: IndexedDocument<Doc>): Passage<Doc>[] {
  const { document } = entry;
  entry.passages ??= splitPassages(document.text).map((span) => ({ ...span, document }));
  return entry.passages;
}

/** Ties are broken by title, so that the order does not depend on the order in which documents were added. */
const bestFirst = <Doc extends Document>(scored: { passage: Passage<Doc>; score: number }[]) =>
  scored
    .sort((a, b) => b.score - a.score || byCodeUnit(a.passage.document.title, b.passage.document.title))
    .map(({ passage }) => passage);

export class SearchIndex<Doc extends Document> {
  /** The documents, keyed by a hash of their content. */
  #documents = new Map<string, IndexedDocument<Doc>>();
  readonly #words: Cache;
  /** Embedding runs one search at a time, so that concurrent searches do not pay for the same passage twice. */
  readonly #serially = queue();

  /** With a `path`, the full-text index is stored in that file, and later processes reuse it. */
  constructor(
    private readonly embedder?: Vectors,
    path?: string,
  ) {
    this.#words = new Cache(SCHEMA, path);
  }

  /** Replaces the index's documents. A document that it already holds is not indexed or embedded again. */
  replaceAll(documents: readonly Doc[]): void {
    this.#documents = new Map(
      documents.map((document) => {
        const key = hashOf(JSON.stringify([INDEX_VERSION, document]));
        return [key, this.#documents.get(key) ?? { document }];
      }),
    );
  }

  /** Returns the best documents, each with its best passage. `query` is plain text, and has no operators. */
  async search(
    query: string,
    { kind, limit, signal }: Query & { kind?: string },
  ): Promise<Found<{ document: Doc; passage: string }>> {
    const { rankings, degraded } = await this.#rank(query, Number.MAX_SAFE_INTEGER, signal);
    const best = new Map<Doc, string>();
    const ranked = rankings.map((passages) => {
      const ofKind = passages.filter(({ document }) => document.kind === (kind ?? document.kind));
      for (const { document, text } of ofKind) if (!best.has(document)) best.set(document, text);
      return [...new Set(ofKind.map(({ document }) => document))];
    });
    const documents = fuse(ranked).slice(0, limit);
    return { hits: documents.map((document) => ({ document, passage: best.get(document) ?? '' })), degraded };
  }

  /** Returns the best passages. Several may come from one document. */
  async passages(query: string, { limit, signal }: Query): Promise<Found<Passage<Doc>>> {
    const { rankings, degraded } = await this.#rank(query, limit + FUSED_DEPTH, signal);
    const withText = fuse(rankings).filter(({ text }) => text);
    return { hits: withText.slice(0, limit), degraded };
  }

  close(): void {
    this.#words.close();
  }

  async #rank(query: string, depth: number, signal: AbortSignal | undefined) {
    const byWords = this.#byWords(query, depth);
    try {
      return { rankings: [byWords, (await this.#byMeaning(query, signal)).slice(0, depth)] };
    } catch (error) {
      signal?.throwIfAborted();
      return { rankings: [byWords], degraded: messageOf(error) };
    }
  }

  /** Makes the tables match the documents. It shares each search's transaction, as other processes use the file too. */
  #syncTables(database: Libsql.Database): void {
    const rows = database.prepare('SELECT DISTINCT document FROM passages').all([]) as { document: string }[];
    const indexed = new Set(rows.map(({ document }) => document));
    for (const key of indexed) {
      if (this.#documents.has(key)) continue;
      database.prepare('DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE document = ?)').run([key]);
      database.prepare('DELETE FROM passages WHERE document = ?').run([key]);
    }
    const place = database.prepare('INSERT INTO passages (document, nth) VALUES (?, ?)');
    const insert = database.prepare('INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)');
    for (const [key, entry] of this.#documents) {
      if (indexed.has(key)) continue;
      const title = splitWords(entry.document.title).join(' ');
      for (const [nth, { text }] of cachedPassages(entry).entries())
        insert.run([Number(place.run([key, nth]).lastInsertRowid), title, splitWords(text).join(' ')]);
    }
  }

  #byWords(query: string, depth: number): Passage<Doc>[] {
    const match = anyWordQuery(query);
    if (!match) return [];
    const rows = this.#words.use((database) => {
      this.#syncTables(database);
      const select = database.prepare(
        `SELECT document, nth, -bm25(words, ${TITLE_WEIGHT}, 1) AS score FROM words JOIN passages ON id = words.rowid
         WHERE words MATCH ? ORDER BY score DESC, document, nth LIMIT ${depth}`,
      );
      return select.all([match]) as { document: string; nth: number; score: number }[];
    });
    return bestFirst(
      rows.flatMap(({ document, nth, score }) => {
        const entry = this.#documents.get(document);
        const passage = entry && cachedPassages(entry)[nth];
        return passage ? { passage, score } : [];
      }),
    );
  }

  async #byMeaning(query: string, signal: AbortSignal | undefined): Promise<Passage<Doc>[]> {
    const { embedder } = this;
    if (!embedder) return [];
    const passages = [...this.#documents.values()].flatMap(cachedPassages);
    const wanted = await this.#serially(async () => {
      const fresh = passages.filter(({ vector }) => !vector);
      const texts = fresh.map(({ document, text }) => `${splitWords(document.title).join(' ')}\n${text}`);
      const [first = [], ...vectors] = await embedder.embed([query, ...texts], signal);
      for (const [index, passage] of fresh.entries()) passage.vector = vectors[index];
      return first;
    });
    const scored = passages.map((passage) => ({ passage, score: cosine(wanted, passage.vector ?? []) }));
    return bestFirst(scored.filter(({ score }) => score > 0));
  }
}
