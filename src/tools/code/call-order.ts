import { MAX_PARALLEL_READS } from './runner.js';

/** Starts calls in the order in which they were made. Neighbouring reads overlap, and any other call runs alone. */
export class CallOrder {
  readonly #reads = new Set<Promise<unknown>>();
  /** Resolves once the newest call has started if it is a read, and has ended if it is not. */
  #gate: Promise<unknown> = Promise.resolve();

  add<T>(isRead: boolean, call: () => Promise<T>): Promise<T> {
    if (!isRead) {
      const result = this.idle().then(call);
      this.#gate = result.catch(() => {});
      return result;
    }
    const started = this.#gate.then(async () => {
      while (this.#reads.size >= MAX_PARALLEL_READS) await Promise.race(this.#reads);
      const result = call();
      const ended: Promise<unknown> = result.catch(() => {}).then(() => this.#reads.delete(ended));
      this.#reads.add(ended);
      return { result };
    });
    this.#gate = started;
    return started.then(({ result }) => result);
  }

  /** Resolves once all the calls added so far have ended. */
  async idle(): Promise<void> {
    await this.#gate;
    await Promise.all(this.#reads);
  }
}
