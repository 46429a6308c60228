// The part of a conversation's state that concerns its workers. Only what is unfinished is kept here.
import type { Bill, Report, Spawn } from '../journal/index.js';

export interface LiveWorker extends Omit<Spawn, 'assignment'> {
  /** The `seq` of the entry that spawned the worker. */
  seq: number;
  /** Whether the lead's model is told how the worker ends. Otherwise a caller waits for the worker. */
  detached: boolean;
  /** How much of the worker's bill has already been added to its lead's. */
  counted: Bill;
  /** The reason for cancelling the worker, once that has been requested. */
  cancelled?: string;
}

/** An update that the lead's model has not been given yet. `seq` is the entry that settled the worker. */
export type WorkerUpdate = Report | { type: 'settled'; worker: string; seq: number };

export interface WorkerState {
  /** The workers that are spawned and not yet settled, by conversation. */
  workers: Record<string, LiveWorker>;
  spawns: number;
  news: WorkerUpdate[];
  /** Workers' questions that have no answer yet. */
  questions: Report[];
}

export const noWorkers = (): WorkerState => ({ workers: {}, spawns: 0, news: [], questions: [] });

export const isOpen = ({ questions }: WorkerState, { id }: Report): boolean => questions.some((open) => open.id === id);

/** Whether the agent has updates to read, or workers whose ending it has not been told yet. */
export const hasPendingWorkers = ({ news, workers }: WorkerState): boolean =>
  news.length > 0 || Object.values(workers).some(({ detached }) => detached);
