// A search index: full text, and with an embedder by meaning too.
import type Libsql from 'libsql';
import { byCodeUnit, hashOf, messageOf, queue } from '../../core/index.js';
import { Cache } from './cache.js';
import { anyWordOf, cosine, fuse, passagesOf, type Span, wordsOf } from './ranking.js';
import type { Vectors } from './vectors.js';

export interface Document {
  /** A word in it counts for more than one in the text. */
  title: string;
  /** What a search can be narrowed to. */
  kind?: string;
  text: string;
}

export interface Found<Hit> {
  /** The best first. */
  hits: Hit[];
  /** Why only words were matched, though there is an embedder. */
  degraded?: string;
}

export interface Passage<Doc> extends Span {
  document: Doc;
  vector?: ArrayLike<number>;
}

interface Held<Doc> {
  document: Doc;
  /** Cut when first needed, which for most documents of a stored index is never. */
  passages?: Passage<Doc>[];
}

interface Query {
  limit: number;
  signal?: AbortSignal;
}

const TITLE_WEIGHT = 3;
/** A passage further down either ranking could not be lifted to the top by the other. */
const FUSED_DEPTH = 200;
/** Part of each document's key. Raise it with any change to how texts are cut or split into words. */
const EDITION = 1;
const SCHEMA = `
  CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, body, tokenize = 'porter unicode61');
  CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, document TEXT NOT NULL, nth INTEGER NOT NULL);
  CREATE INDEX IF NOT EXISTS passages_by_document ON passages (document)`;

function passagesIn<Doc extends Document>(held: Held<Doc>): Passage<Doc>[] {
  const { document } = held;
  held.passages ??= passagesOf(document.text).map((span) => ({ ...span, document }));
  return held.passages;
}

/** Equal scores fall in the same order, whatever the order in which the documents came. */
const bestFirst = <Doc extends Document>(scored: { passage: Passage<Doc>; score: number }[]) =>
  scored
    .sort((a, b) => b.score - a.score || byCodeUnit(a.passage.document.title, b.passage.document.title))
    .map(({ passage }) => passage);

export class SearchIndex<Doc extends Document> {
  /** By a hash of each. */
  #documents = new Map<string, Held<Doc>>();
  readonly #words: Cache;
  /** So that searches side by side do not pay for the same passage twice. */
  readonly #inTurn = queue();

  /** With a `path`, the words are indexed in that file, for later processes too. */
  constructor(
    private readonly embedder?: Vectors,
    path?: string,
  ) {
    this.#words = new Cache(SCHEMA, path);
  }

  /** Makes these the index's documents. One that it already holds is not indexed or embedded again. */
  replaceAll(documents: readonly Doc[]): void {
    this.#documents = new Map(
      documents.map((document) => {
        const key = hashOf(JSON.stringify([EDITION, document]));
        return [key, this.#documents.get(key) ?? { document }];
      }),
    );
  }

  /** The best documents, each with the passage of it that matched best. `query` is plain text, whatever it holds. */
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

  /** The best passages, of which several may come from one document. */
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

  /** Another process may have left other documents in the file, so this shares a transaction with each search. */
  #catchUp(database: Libsql.Database): void {
    const rows = database.prepare('SELECT DISTINCT document FROM passages').all([]) as { document: string }[];
    const indexed = new Set(rows.map(({ document }) => document));
    for (const key of indexed) {
      if (this.#documents.has(key)) continue;
      database.prepare('DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE document = ?)').run([key]);
      database.prepare('DELETE FROM passages WHERE document = ?').run([key]);
    }
    const place = database.prepare('INSERT INTO passages (document, nth) VALUES (?, ?)');
    const insert = database.prepare('INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)');
    for (const [key, held] of this.#documents) {
      if (indexed.has(key)) continue;
      const title = wordsOf(held.document.title).join(' ');
      for (const [nth, { text }] of passagesIn(held).entries())
        insert.run([Number(place.run([key, nth]).lastInsertRowid), title, wordsOf(text).join(' ')]);
    }
  }

  #byWords(query: string, depth: number): Passage<Doc>[] {
    const match = anyWordOf(query);
    if (!match) return [];
    const rows = this.#words.use((database) => {
      this.#catchUp(database);
      const select = database.prepare(
        `SELECT document, nth, -bm25(words, ${TITLE_WEIGHT}, 1) AS score FROM words JOIN passages ON id = words.rowid
         WHERE words MATCH ? ORDER BY score DESC, document, nth LIMIT ${depth}`,
      );
      return select.all([match]) as { document: string; nth: number; score: number }[];
    });
    return bestFirst(
      rows.flatMap(({ document, nth, score }) => {
        const held = this.#documents.get(document);
        const passage = held && passagesIn(held)[nth];
        return passage ? { passage, score } : [];
      }),
    );
  }

  async #byMeaning(query: string, signal: AbortSignal | undefined): Promise<Passage<Doc>[]> {
    const { embedder } = this;
    if (!embedder) return [];
    const passages = [...this.#documents.values()].flatMap(passagesIn);
    const wanted = await this.#inTurn(async () => {
      const fresh = passages.filter(({ vector }) => !vector);
      const texts = fresh.map(({ document, text }) => `${wordsOf(document.title).join(' ')}\n${text}`);
      const [first = [], ...vectors] = await embedder.embed([query, ...texts], signal);
      for (const [index, passage] of fresh.entries()) passage.vector = vectors[index];
      return first;
    });
    const scored = passages.map((passage) => ({ passage, score: cosine(wanted, passage.vector ?? []) }));
    return bestFirst(scored.filter(({ score }) => score > 0));
  }
}
