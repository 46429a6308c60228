// The leaderboard for a terminal.
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { columns } from '../../core/index.js';
import type { Leaderboard } from './board.js';
import { denialsOf, differenceOf, errorsOf, FIGURES, factsOf, nameOf, stopOf, verdictOf } from './words.js';

/** Names beside their cells, or above them where both would not fit. They are never cut: a matrix's differ at the end. */
function named(rows: readonly string[][], rightAligned: readonly number[], width: number): string[] {
  const names = rows.map(([name = '']) => name);
  const lines = columns(
    rows.map((row) => row.slice(1)),
    rightAligned,
  );
  const widest = Math.max(...names.map((name) => stringWidth(name)));
  const fits = lines.every((line) => widest + 2 + line.length <= width);
  return names.map((name, index) =>
    fits ? `${name}${' '.repeat(widest - stringWidth(name))}  ${lines[index]}` : `${name}\n  ${lines[index]}`,
  );
}

/** Without a final line break. No line is wider than `width`. */
export function asTable(board: Leaderboard, width = Infinity): string {
  const { rows, suite, baseline } = board;
  const figures = [
    ['Variant', ...FIGURES.map(({ heading }) => heading)],
    ...rows.map((row) => [nameOf(row.variant), ...FIGURES.map(({ cell }) => cell(row))]),
  ];
  const others = rows.filter(({ comparison }) => comparison);
  const comparisons = others.map((row) => [nameOf(row.variant), differenceOf(row), verdictOf(row)]);
  const errors = rows.filter(errorsOf).map((row) => [nameOf(row.variant), errorsOf(row)]);
  const denials = rows.filter(denialsOf).map((row) => [nameOf(row.variant), denialsOf(row)]);
  const section = (title: string, cells: string[][]) => (cells.length ? ['', title, ...named(cells, [], width)] : []);
  const lines = [
    `${nameOf(suite)}: ${factsOf(board)}`,
    stopOf(board) ?? [],
    '',
    named(figures, [...FIGURES.keys()], width),
    section(`Against ${nameOf(baseline)}, in points of quality:`, comparisons),
    section('Denied calls:', denials),
    section('Not scored:', errors),
    '',
    'Brackets hold 95% intervals. Cost (mean) and latency (median) are per attempt.',
  ];
  return wrapAnsi(lines.flat().join('\n'), width || Infinity, { hard: true, trim: false });
}
