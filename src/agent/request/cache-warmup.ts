// A cache entry can be read only once the response that writes it has begun. So of the conversations that start with
// one prefix, the first goes ahead alone, and the others wait for that moment.
import { type Clock, untilAborted } from '../../core/index.js';
import { type Journal, lock, lockIdOf } from '../../journal/index.js';

/** Less than any provider keeps an entry. */
const WARM_MS = 4 * 60_000;

export class CacheWarmupGate {
  readonly #writing = new Map<string, Promise<void>>();
  /** The least recently used first. */
  readonly #warmSince = new Map<string, number>();

  constructor(
    private readonly clock: Clock,
    private readonly journal: Journal,
  ) {}

  /** Resolves when the request may go out. The caller then says whether its response began; only the first word counts. */
  async acquire(prefix: string, signal: AbortSignal): Promise<(began: boolean) => void> {
    for (let writing; (writing = this.#writing.get(prefix)); )
      if (!(await untilAborted(writing, signal))) return () => {};
    for (const [name, since] of this.#warmSince) {
      if (this.clock.now() - since < WARM_MS) break;
      this.#warmSince.delete(name);
    }
    let open = () => {};
    if (!this.#warmSince.has(prefix)) {
      const writing = new Promise<void>((resolve) => {
        open = () => {
          if (this.#writing.get(prefix) === writing) this.#writing.delete(prefix);
          resolve();
        };
      });
      this.#writing.set(prefix, writing);
      await this.#amongProcesses(prefix, writing, signal);
    }
    return (began) => {
      if (began) {
        this.#warmSince.delete(prefix);
        this.#warmSince.set(prefix, this.clock.now());
      }
      open();
    };
  }

  /** The first of each process takes a lock until its response begins. One that had to wait for it finds the cache warm. */
  async #amongProcesses(prefix: string, writing: Promise<void>, signal: AbortSignal): Promise<void> {
    if (!this.journal.shared) return;
    // It only saves money, and the request's own record meets any fault of the journal.
    const held = await lock(this.journal, { id: lockIdOf(`prefix ${prefix}`), namespace: '' }, signal).catch(
      () => undefined,
    );
    void (held?.waited ? held.release() : writing.then(() => held?.release()));
  }
}
