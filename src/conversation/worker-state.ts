// The part of a conversation's state that concerns its workers. Only what is unfinished is kept here.
import type { Bill, ConversationEvent, Report, Spawn } from '../journal/index.js';
import { addBill } from './bill.js';
import type { State, TurnState } from './state.js';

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
export type News = Report | { type: 'settled'; worker: string; seq: number };

export interface WorkerState {
  /** By conversation: those that are spawned and not yet settled. */
  workers: Record<string, LiveWorker>;
  spawns: number;
  news: News[];
  /** Workers' questions that have no answer yet. */
  questions: Report[];
}

export const noWorkers = (): WorkerState => ({ workers: {}, spawns: 0, news: [], questions: [] });

function count(state: State, turn: TurnState, worker: LiveWorker, now: Bill): void {
  for (const { bill } of [state, turn]) {
    addBill(bill, now);
    addBill(bill, worker.counted, -1);
  }
  worker.counted = now;
}

export const isOpen = ({ questions }: WorkerState, { id }: Report): boolean => questions.some((open) => open.id === id);

export function takeReports(state: State, reports: readonly Report[]): void {
  for (const report of reports) {
    if (report.type === 'question') {
      if (!(report.worker in state.workers) || isOpen(state, report)) continue;
      state.questions.push(report);
    }
    state.news.push(report);
  }
}

export function applyToWorkers(state: State, turn: TurnState, event: ConversationEvent): void {
  const worker = 'worker' in event ? state.workers[event.worker] : undefined;
  switch (event.type) {
    case 'worker_spawned': {
      const { type: _, assignment, ...spawn } = event;
      state.workers[spawn.worker] = {
        ...spawn,
        seq: state.seq,
        detached: assignment !== undefined,
        counted: spawn.before,
      };
      state.spawns++;
      break;
    }
    case 'worker_cancelled':
      if (worker) worker.cancelled = event.reason;
      break;
    case 'worker_paused':
      if (worker) count(state, turn, worker, event.bill);
      break;
    case 'worker_settled':
      if (!worker) break;
      count(state, turn, worker, event.summary.bill);
      delete state.workers[event.worker];
      state.questions = state.questions.filter((question) => question.worker !== event.worker);
      if (worker.detached) state.news.push({ type: 'settled', worker: event.worker, seq: state.seq });
      break;
    case 'sent': {
      const sent = event.event;
      if (sent.type === 'reported' && sent.report.type === 'question') turn.asked = sent.report.id;
      if (sent.type === 'question_answered') state.questions = state.questions.filter(({ id }) => id !== sent.id);
      break;
    }
    case 'heard':
      state.news.splice(0, event.count);
      break;
    case 'concluded':
      turn.concluded = { ending: event.ending };
      if (event.answer !== undefined) [turn.text, turn.answered] = [event.answer, 'stop'];
      break;
    default:
  }
}
