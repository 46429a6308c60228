/** Who waits on which stream. Each is also woken every `lookAgainMs`, by a timer that keeps the process alive. */
export class Subscribers {
  readonly #waiting = new Map<string, Set<() => void>>();

  constructor(private readonly lookAgainMs: number) {}

  get isEmpty(): boolean {
    return this.#waiting.size === 0;
  }

  add(name: string, wake: () => void): () => void {
    const waiting = this.#waiting.get(name) ?? new Set();
    this.#waiting.set(name, waiting.add(wake));
    const timer = setInterval(wake, this.lookAgainMs);
    return () => {
      clearInterval(timer);
      if (waiting.delete(wake) && waiting.size === 0) this.#waiting.delete(name);
    };
  }

  wake(name: string): void {
    for (const wake of this.#waiting.get(name) ?? []) wake();
  }

  wakeAll(): void {
    for (const name of this.#waiting.keys()) this.wake(name);
  }
}
