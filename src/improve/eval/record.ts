// What the journal keeps of an attempt, and who may work on it.

import { DEFAULT_NAMESPACE } from '../../agent/index.js';
import { refuseNewer } from '../../core/index.js';
import { AUXILIARY, type Journal, StoredValue, withLock } from '../../journal/index.js';
import type { AttemptResult } from './types.js';

export type Measured = Omit<AttemptResult, 'variant' | 'case' | 'repetition'>;

/** An attempt that has been started. One that starts afresh gets a new workspace, whose name is in its run's key. */
export interface Progress {
  root: string;
  /** Once it is, a turn may be at work in it, here or in a cluster's queue. */
  laid?: boolean;
  /** Unset until the agent has started. */
  conversation?: string;
  /** By the file system's clock. */
  laidAt?: number;
  startedAt: number;
  /** When work last began, and how long it had gone on before. */
  resumedAt: number;
  workedMs: number;
  /** Whether it has run under an evaluation's cap. */
  capped?: boolean;
  /** How many times a judge gave no verdict. */
  misjudged?: number;
}

interface Stored {
  progress?: Progress;
  result?: Measured;
  /** The measurement that made the result. An unrepeatable one serves no other. */
  measurement?: string;
}

const FORMAT = 1;

/**
 * Counts how often an evaluation has been measured to its end. Until then, running it again is the same measurement,
 * which pays for nothing twice.
 */
export class Measurements {
  readonly #shelf: StoredValue;

  constructor(journal: Journal, evaluation: string) {
    this.#shelf = new StoredValue(journal, DEFAULT_NAMESPACE, `measurements of ${evaluation}`);
  }

  async finished(): Promise<number> {
    return Number((await this.#shelf.get()) ?? 0);
  }

  /** `number` is what `finished` gave when the measurement began. */
  finish(number: number): Promise<void> {
    return this.#shelf.update((count) => Math.max(Number(count ?? 0), number + 1));
  }
}

export class AttemptRecord {
  readonly #shelf: StoredValue;

  constructor(
    private readonly journal: Journal,
    private readonly key: string,
  ) {
    this.#shelf = new StoredValue(journal, DEFAULT_NAMESPACE, `attempt ${key}`);
  }

  async read(): Promise<Stored> {
    const stored = await this.#shelf.get();
    refuseNewer(stored, FORMAT, 'This evaluation');
    return (stored ?? {}) as Stored;
  }

  /** The record as one measurement may use it. */
  async readFor(measurement: string): Promise<Stored> {
    const stored = await this.read();
    return stored.result?.unrepeatable && stored.measurement !== measurement ? {} : stored;
  }

  write(stored: Stored): Promise<void> {
    return this.#shelf.update(() => JSON.parse(JSON.stringify({ format: FORMAT, ...stored })));
  }

  /** Two evaluations may want the same attempt at once. The second waits, and then finds its result. */
  async holding<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    return withLock(
      this.journal,
      { id: `${AUXILIARY}attempt-${this.key}`, namespace: DEFAULT_NAMESPACE, signal },
      work,
    );
  }
}
