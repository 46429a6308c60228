// A turn's time limit. It stops the turn as an interrupt would, and then gives the true reason.
import { setMaxListeners } from 'node:events';
import type { Clock } from '../core/index.js';
import type { Ending } from '../journal/index.js';
import { exhausted, progressOf, type Turn } from './turn.js';

export class Deadline {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;

  constructor(
    private readonly outer: AbortSignal,
    { abandoned }: Turn['conversation'],
  ) {
    setMaxListeners(0, this.signal);
    if (outer.aborted) this.#controller.abort();
    for (const signal of [outer, abandoned])
      signal.addEventListener('abort', () => this.#controller.abort(), { once: true });
  }

  async over(turn: Pick<Turn, 'conversation' | 'clock'>, work: () => Promise<Ending>): Promise<Ending> {
    const { startedAt, budget, ending: kept } = progressOf(turn);
    const { maxSeconds } = budget;
    if (maxSeconds === undefined || kept) return work();
    const done = new AbortController();
    void this.#abortAt(startedAt + maxSeconds * 1000, turn.clock, done.signal);
    const ending = await work().finally(() => done.abort());
    const timedOut = ending.outcome === 'interrupted' && !this.outer.aborted;
    return timedOut ? exhausted('max_time', `The limit of ${maxSeconds} s is reached. Raise it to go on.`) : ending;
  }

  async #abortAt(due: number, clock: Clock, done: AbortSignal): Promise<void> {
    while (clock.now() < due && !done.aborted) await clock.sleep(due - clock.now(), done);
    if (!done.aborted) this.#controller.abort();
  }
}
