import type { Slots } from '../core/index.js';

/** A turn tells its slot when it is waiting or idle. */
export interface Slot {
  /** Gives up the slot for as long as the agent only waits for its workers, its lead or the user. */
  parked<T>(wait: () => Promise<T>): Promise<T>;
  /** Wraps a wait for budget that others have reserved. Only a worker process gives up the slot for that. */
  stalled?<T>(wait: () => Promise<T>): Promise<T>;
  /** Reports that no request or call is under way, so the turn could move to another process and lose nothing. */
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
