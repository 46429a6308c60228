// Limits how much asynchronous work runs at once.

/** Returns a function that runs each piece of work once all that was given to it before has ended. */
export function queue(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** Works like `queue`, with a separate queue for each key. A key that has no work takes no memory. */
export function queueByKey(): <T>(key: string, work: () => Promise<T>) => Promise<T> {
  const lasts = new Map<string, Promise<unknown>>();
  return (key, work) => {
    const result = (lasts.get(key) ?? Promise.resolve()).then(work);
    const last: Promise<unknown> = result.catch(() => {}).then(() => lasts.get(key) === last && lasts.delete(key));
    lasts.set(key, last);
    return result;
  };
}

/** A counting semaphore, which limits how many tasks may run at once. */
export class Slots {
  /** Tasks that return from a wait are served first: their prompt cache is warm, and finishing frees what they hold. */
  readonly #queues = [new Set<() => void>(), new Set<() => void>()] as const;

  constructor(public free: number) {}

  /** Waits for a slot. Returns false if `signal` aborts first. */
  async take(signal: AbortSignal, returning = false): Promise<boolean> {
    if (signal.aborted) return false;
    if (this.free > 0) return this.free-- > 0;
    const queue = this.#queues[returning ? 0 : 1];
    return new Promise((resolve) => {
      const leave = (got: boolean) => {
        queue.delete(grant);
        signal.removeEventListener('abort', giveUp);
        resolve(got);
      };
      const [grant, giveUp] = [() => leave(true), () => leave(false)];
      queue.add(grant);
      signal.addEventListener('abort', giveUp);
    });
  }

  /** Takes a slot even if none is free. The next slot that is given back covers the debt. */
  overdraw(): void {
    this.free--;
  }

  give(): void {
    const [next] = this.#queues.find(({ size }) => size > 0) ?? [];
    if (next && this.free >= 0) next();
    else this.free++;
  }
}
