// No secret is stored, so a conversation that goes on in another process would forget those whose file has gone.
// It keeps salted hashes of the long random ones, which cannot be guessed from a hash, and knows them again by those.
import { hashOf } from '../../core/index.js';
import { type Journal, StoredValue, type StreamInfo } from '../../journal/index.js';
import type { SecretFiles } from '../../workspace/index.js';

/** By a secret's hash, its length. */
type Hashes = Record<string, number>;

const TOKEN = /[\w+/=.~-]{20,}/g;
const WORD_START = /(?<![a-z\d])./gi;

export class SecretHashes {
  readonly #shelf: StoredValue;
  #stored: Promise<Hashes> | undefined;
  /** Of the secrets that an earlier process knew, those that this one does not. */
  #forgotten = new Map<string, number>();
  #keptCount = -1;

  constructor(
    journal: Journal,
    private readonly root: StreamInfo,
    private readonly files: SecretFiles,
  ) {
    this.#shelf = new StoredValue(journal, root.namespace, `secret hashes ${root.id}`, root.id);
  }

  /** Stores the hashes of the secrets that have been found since the last call. */
  async keep(): Promise<void> {
    this.#stored ??= this.#shelf.get().then((value) => ({ ...(value as Hashes | undefined) }));
    const stored = await this.#stored;
    const { generated } = this.files.secrets;
    if (generated.size === this.#keptCount) return;
    this.#keptCount = generated.size;
    const known = Object.fromEntries([...generated].map((value) => [this.#hashOf(value), value.length]));
    this.#forgotten = new Map(Object.entries(stored).filter(([hash]) => !(hash in known)));
    if (Object.keys(known).every((hash) => hash in stored)) return;
    Object.assign(stored, known);
    await this.#shelf.update((value) => ({ ...(value as Hashes | undefined), ...known }));
  }

  /** Takes in the forgotten secrets that show in this text. */
  recognise(text: string): void {
    if (this.#forgotten.size === 0) return;
    const lengths = new Set(this.#forgotten.values());
    for (const token of new Set(text.match(TOKEN)))
      for (const { index } of token.matchAll(WORD_START))
        for (const length of lengths) {
          const end = index + length;
          if (end > token.length || /[a-z\d]/i.test(token.charAt(end))) continue;
          const value = token.slice(index, end);
          if (this.#forgotten.has(this.#hashOf(value))) this.files.secrets.add([{ value }]);
        }
  }

  #hashOf(value: string): string {
    return hashOf(`${this.root.id} ${value}`, 16);
  }
}
