// A cache entry can be read only once the response that writes it has begun. So when several conversations start with
// the same prefix, the first sends its request alone, and the others wait until its response begins.
import { type Clock, untilAborted } from '../../core/index.js';
import { type Journal, lock, lockIdOf } from '../../journal/index.js';

/** Every provider keeps a cache entry for longer than this. */
const WARM_MS = 4 * 60_000;

export class CacheWarmupGate {
  readonly #writing = new Map<string, Promise<void>>();
  /** When each prefix was last used, with the least recently used first. */
  readonly #warmSince = new Map<string, number>();

  constructor(
    private readonly clock: Clock,
    private readonly journal: Journal,
  ) {}

  /**
   * Resolves when the request may be sent. The caller must then call the returned function to say whether its response
   * began. The first such call releases the waiting requests.
   */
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
      await this.#lockAcrossProcesses(prefix, writing, signal);
    }
    return (began) => {
      if (began) {
        this.#warmSince.delete(prefix);
        this.#warmSince.set(prefix, this.clock.now());
      }
      open();
    };
  }

  /**
   * The first request of each process holds a lock until its response begins. A request that had to wait for the lock
   * finds the cache warm, so it releases the lock at once.
   */
  async #lockAcrossProcesses(prefix: string, writing: Promise<void>, signal: AbortSignal): Promise<void> {
    if (!this.journal.shared) return;
    // A failure is ignored: the lock only saves money, and recording the request will report any fault of the journal.
    const held = await lock(this.journal, { id: lockIdOf(`prefix ${prefix}`), namespace: '' }, signal).catch(
      () => undefined,
    );
    void (held?.waited ? held.release() : writing.then(() => held?.release()));
  }
}
