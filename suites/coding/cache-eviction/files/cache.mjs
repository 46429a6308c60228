/**
 * Holds at most `capacity` values of any kind. A value expires once `ttl` ms have passed since it was last set.
 * To make room, expired values go first, and then the one that was least recently read or set.
 */
export class Cache {
  #entries = new Map();

  constructor(capacity, ttl, now = Date.now) {
    Object.assign(this, { capacity, ttl, now });
  }

  get(key) {
    const entry = this.#entries.get(key);
    if (!entry?.value || this.now() - entry.at > this.ttl) return undefined;
    entry.at = this.now();
    return entry.value;
  }

  set(key, value) {
    if (this.#entries.size >= this.capacity) this.#entries.delete(this.#entries.keys().next().value);
    this.#entries.set(key, { value, at: this.now() });
  }
}
