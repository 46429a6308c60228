// The part of a conversation's state that concerns its workers. Only what is unfinished is kept here.
import type { Bill, Report, Spawn } from '../journal/index.js';

export interface LiveWorker extends Omit<Spawn, 'assignment'> {
  /** The entry that spawned it. */
  seq: number;
  /** Whether the model is to hear how it ends. Otherwise a caller waits for it. */
  detached: boolean;
  /** How much of its bill is already in its lead's. */
  counted: Bill;
  /** Why it is to be cancelled. */
  cancelled?: string;
}

/** What the model has yet to hear. A settlement is the entry `seq`. */
export type WorkerUpdate = Report | { type: 'settled'; worker: string; seq: number };

export interface WorkerState {
  /** By conversation: those that are spawned and not yet settled. */
  workers: Record<string, LiveWorker>;
  spawns: number;
  news: WorkerUpdate[];
  /** Workers' questions that have no answer yet. */
  questions: Report[];
}

export const noWorkers = (): WorkerState => ({ workers: {}, spawns: 0, news: [], questions: [] });

export const isOpen = ({ questions }: WorkerState, { id }: Report): boolean => questions.some((open) => open.id === id);

/** Whether the agent has updates to read, or workers whose ending it has yet to hear. */
export const hasPendingWorkers = ({ news, workers }: WorkerState): boolean =>
  news.length > 0 || Object.values(workers).some(({ detached }) => detached);
