// No secret is stored, so a conversation that resumes in another process would forget a secret whose file is gone. To
// recognise such secrets again, it stores salted hashes of the long random ones, which a hash does not give away.
import { hashOf } from '../../core/index.js';
import { type Journal, StoredValue, type StreamInfo } from '../../journal/index.js';
import type { SecretFiles } from '../../workspace/index.js';

/** Maps the hash of each secret to the secret's length. */
type Hashes = Record<string, number>;

const TOKEN = /[\w+/=.~-]{20,}/g;
const WORD_START = /(?<![a-z\d])./gi;

export class SecretHashes {
  readonly #storedValue: StoredValue;
  #stored: Promise<Hashes> | undefined;
  /** The hashes and lengths of the secrets that an earlier process knew and this process does not. */
  #forgotten = new Map<string, number>();
  #keptCount = -1;

  constructor(
    journal: Journal,
    private readonly root: StreamInfo,
    private readonly files: SecretFiles,
  ) {
    this.#storedValue = new StoredValue(journal, root.namespace, `secret hashes ${root.id}`, root.id);
  }

  /** Stores the hashes of the secrets that have been found since the last call. */
  async save(): Promise<void> {
    this.#stored ??= this.#storedValue.get().then((value) => ({ ...(value as Hashes | undefined) }));
    const stored = await this.#stored;
    const { generated } = this.files.secrets;
    if (generated.size === this.#keptCount) return;
    this.#keptCount = generated.size;
    const known = Object.fromEntries([...generated].map((value) => [this.#hashOf(value), value.length]));
    this.#forgotten = new Map(Object.entries(stored).filter(([hash]) => !(hash in known)));
    if (Object.keys(known).every((hash) => hash in stored)) return;
    Object.assign(stored, known);
    await this.#storedValue.update((value) => ({ ...(value as Hashes | undefined), ...known }));
  }

  /** Adds each forgotten secret that appears in `text` to the known secrets. */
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
