import type { Slots } from '../core/index.js';

/** What a turn tells the place that it occupies. */
export interface Slot {
  /** Gives the place up for as long as the agent only waits for its workers, its lead or the user. */
  parked<T>(wait: () => Promise<T>): Promise<T>;
  /** The agent waits for money that others' requests have reserved. */
  stalled?<T>(wait: () => Promise<T>): Promise<T>;
  /** No request or call is under way, so the turn could move to another process and lose nothing. */
  atRest?(): void;
}

/** One agent's claim on a slot. The root of a run needs none. */
export class WorkerSlot implements Slot {
  #held = false;
  #waits = 0;
  #taking: Promise<void> | undefined;

  constructor(
    private readonly slots: Slots | undefined,
    private readonly signal: AbortSignal,
  ) {}

  async take(returning = false): Promise<void> {
    if (this.#held || !this.slots) return;
    this.#taking ??= this.slots.take(this.signal, returning).then((got) => {
      [this.#held, this.#taking] = [got, undefined];
      if (this.#waits > 0) this.leave();
    });
    await this.#taking;
  }

  leave(): void {
    if (this.#held) this.slots?.give();
    this.#held = false;
  }

  async parked<T>(wait: () => Promise<T>): Promise<T> {
    this.#waits++;
    this.leave();
    try {
      return await wait();
    } finally {
      if (--this.#waits === 0) await this.take(true);
    }
  }
}
