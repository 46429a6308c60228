// A turn's time limit. It stops the turn as an interrupt would, and then reports the limit as the reason.
import { setMaxListeners } from 'node:events';
import type { Conversation } from '../conversation/index.js';
import type { Clock } from '../core/index.js';
import type { Ending } from '../journal/index.js';
import { exhausted, RAISE_THE_LIMIT } from './endings.js';
import { progressOf } from './turn.js';

export class Deadline {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;

  constructor(
    private readonly outer: AbortSignal,
    private readonly conversation: Conversation,
  ) {
    setMaxListeners(0, this.signal);
    if (outer.aborted) this.#controller.abort();
    for (const signal of [outer, conversation.abandoned])
      signal.addEventListener('abort', () => this.#controller.abort(), { once: true });
  }

  async over(clock: Clock, work: () => Promise<Ending>): Promise<Ending> {
    const { startedAt, budget, ending: earlierEnding } = progressOf({ conversation: this.conversation });
    const { maxSeconds } = budget;
    if (maxSeconds === undefined || earlierEnding) return work();
    const done = new AbortController();
    void this.#abortAt(startedAt + maxSeconds * 1000, clock, done.signal);
    const ending = await work().finally(() => done.abort());
    const timedOut = ending.outcome === 'interrupted' && !this.outer.aborted;
    return timedOut ? exhausted('max_time', `The limit of ${maxSeconds} s is reached.${RAISE_THE_LIMIT}`) : ending;
  }

  async #abortAt(due: number, clock: Clock, done: AbortSignal): Promise<void> {
    while (clock.now() < due && !done.aborted) await clock.sleep(due - clock.now(), done);
    if (!done.aborted) this.#controller.abort();
  }
}
