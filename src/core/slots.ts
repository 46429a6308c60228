/** A count of how many may be at work at once. */
export class Slots {
  /** Those that come back from a wait go first: their cache is warm, and they free what they hold by finishing. */
  readonly #queues = [new Set<() => void>(), new Set<() => void>()] as const;

  constructor(public free: number) {}

  /** Tells whether it got one before `signal` aborted. */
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

  /** Takes one even if none is free. The next that is given back pays for it. */
  overdraw(): void {
    this.free--;
  }

  give(): void {
    const [next] = this.#queues.find(({ size }) => size > 0) ?? [];
    if (next && this.free >= 0) next();
    else this.free++;
  }
}
