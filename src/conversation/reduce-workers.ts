// Applies the entries about workers to their lead's state.

import type { Bill, ConversationEvent, Report } from '../journal/index.js';
import { addBill } from './bill.js';
import type { State, TurnState } from './state.js';
import { isOpen, type LiveWorker } from './worker-state.js';

function updateWorkerBill(state: State, turn: TurnState, worker: LiveWorker, now: Bill): void {
  for (const { bill } of [state, turn]) {
    addBill(bill, now);
    addBill(bill, worker.counted, -1);
  }
  worker.counted = now;
}

export function applyReports(state: State, reports: readonly Report[]): void {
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
      if (worker) updateWorkerBill(state, turn, worker, event.bill);
      break;
    case 'worker_settled':
      if (!worker) break;
      updateWorkerBill(state, turn, worker, event.summary.bill);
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
