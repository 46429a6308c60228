// Renders the rows at the bottom of the chat's screen from the chat's current state.
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import type { Suggestion } from './completion.js';
import type { Editor } from './editor.js';
import { type Answer, type Question, questionRows } from './question.js';
import type { Frame } from './screen.js';
import { bold, cyan, dim, fit, padded, plain, yellow } from './style.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const SPIN_MS = 100;
const MAX_MENU_ROWS = 8;
const MAX_WAITING_ROWS = 3;
export const PROMPT = '› ';

export interface Scene {
  /** The end of the reply, which may still change. */
  live: readonly string[];
  activity?: { label: string; ms: number };
  /** The messages that were typed while the agent works, and have not reached it yet. */
  waiting: readonly string[];
  question?: { asked: Question; chosen?: Answer };
  editor: Editor;
  menu: { suggestions: readonly Suggestion[]; at: number };
  hint?: string;
  /** The parts of the status line. The first ones are dropped when there is no room. */
  status: readonly string[];
}

/** Returns `size` consecutive rows that include the row at `index`, and the index of the first. */
function windowAround<T>(rows: readonly T[], index: number, size: number): [T[], number] {
  const start = Math.max(0, index - size + 1);
  return [rows.slice(start, start + size), start];
}

function activityRow({ label, ms }: NonNullable<Scene['activity']>, width: number): string {
  const seconds = Math.floor(ms / 1000);
  const time = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  const tail = width < 40 ? '' : ` ${time} · Esc to interrupt`;
  const spinner = SPINNER.charAt(Math.floor(ms / SPIN_MS) % SPINNER.length);
  return `${cyan(spinner)} ${fit(plain(label), width - 2 - tail.length)}${dim(tail)}`;
}

function menuRows({ suggestions, at }: Scene['menu'], width: number, height: number): string[] {
  const rows = suggestions.map(({ label, about }, index) => {
    const row = fit(plain(about ? padded(`${label} `, 11) + about : label), width - 2);
    return index === at ? cyan(`▸ ${row}`) : dim(`  ${row}`);
  });
  return windowAround(rows, at, Math.min(MAX_MENU_ROWS, Math.ceil(height / 3)))[0];
}

function statusRow(parts: readonly string[], width: number): string {
  const line = plain(parts.join(' · '));
  return parts.length > 1 && stringWidth(line) > width ? statusRow(parts.slice(1), width) : fit(line, width);
}

export function renderFrame(scene: Scene, width: number, height: number): Frame {
  const { activity, question, hint, menu } = scene;
  const typed = scene.editor.layout(width - PROMPT.length);
  const [visible, start] = windowAround(typed.rows, typed.row, Math.ceil(height / 3));
  const input = visible.map((row, index) => (index + start ? '  ' : bold(cyan(PROMPT))) + row);
  const below = menu.suggestions.length
    ? menuRows(menu, width, height)
    : [`  ${hint ? yellow(fit(hint, width - 2)) : dim(statusRow(scene.status, width - 2))}`];

  const cut = (line: string) =>
    stringWidth(line) <= width ? line : wrapAnsi(line, width, { hard: true, wordWrap: false, trim: false }).split('\n');
  const doing = question
    ? questionRows(question.asked, question.chosen, width)
    : activity
      ? [activityRow(activity, width)]
      : [];
  const waiting = scene.waiting.slice(-MAX_WAITING_ROWS).map((text) => dim(fit(`  queued: ${plain(text)}`, width)));
  const all = [...scene.live.slice(-height).flatMap(cut), '', ...doing, ...waiting];
  if (doing.length && !question) all.push('');
  // The frame must fit on the screen, because rows that scroll off the top can never be erased.
  const above = all.slice(Math.max(0, all.length - (height - input.length - below.length)));
  return {
    rows: [...above, ...input, ...below],
    cursor: { row: above.length + typed.row - start, column: PROMPT.length + typed.column },
  };
}
