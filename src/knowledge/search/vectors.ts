// Caches embeddings on disk, so that each text is paid for only once.
import { hashOf } from '../../core/index.js';
import type { Embedder } from '../../model/index.js';
import { Cache } from './cache.js';

export interface Vectors {
  embed(texts: readonly string[], signal?: AbortSignal): Promise<ArrayLike<number>[]>;
}

const SCHEMA = 'CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, floats BLOB NOT NULL)';
/** Each batch is stored as it arrives, so an interrupt loses one at most. */
const BATCH = 64;

/** Asks the model only for the texts that have no vector in the file at `path`. */
export function cacheEmbeddings(embedder: Embedder, path: string): Vectors {
  const cache = new Cache(SCHEMA, path);
  const keyOf = (text: string) => hashOf(`${embedder.name}\0${text}`);
  return {
    async embed(texts, signal) {
      const known = new Map<string, Float32Array>();
      cache.use((database) => {
        const select = database.prepare('SELECT floats FROM vectors WHERE key = ?');
        for (const text of texts) {
          const row = select.get([keyOf(text)]) as { floats: Buffer } | undefined;
          if (row) known.set(text, new Float32Array(new Uint8Array(row.floats).buffer));
        }
      });
      const missing = [...new Set(texts)].filter((text) => !known.has(text));
      for (let start = 0; start < missing.length; start += BATCH) {
        const batch = missing.slice(start, start + BATCH);
        const vectors = await embedder.embed(batch, signal);
        cache.use((database) => {
          const insert = database.prepare('INSERT OR REPLACE INTO vectors VALUES (?, ?)');
          for (const [index, text] of batch.entries()) {
            const floats = Float32Array.from(vectors[index] ?? []);
            known.set(text, floats);
            insert.run([keyOf(text), Buffer.from(floats.buffer)]);
          }
        });
      }
      return texts.map((text) => known.get(text) ?? []);
    },
  };
}
