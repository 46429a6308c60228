export class Cache {
  #entries = new Map();

  constructor(capacity, ttl, now = Date.now) {
    Object.assign(this, { capacity, ttl, now });
  }

  get(key) {
    const entry = this.#entries.get(key);
    this.#entries.delete(key);
    if (!entry || this.now() >= entry.expires) return undefined;
    this.#entries.set(key, entry);
    return entry.value;
  }

  set(key, value) {
    this.#entries.delete(key);
    this.#entries.set(key, { value, expires: this.now() + this.ttl });
    if (this.#entries.size <= this.capacity) return;
    const expired = [...this.#entries].find(([, { expires }]) => this.now() >= expires);
    this.#entries.delete((expired ?? this.#entries.entries().next().value)[0]);
  }
}
