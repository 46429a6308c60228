// Plots cost against quality. Horizontal positions are percentages, so the plot fills any width without stretching its
// text.
import { type Html, markup } from '../../report/index.js';
import { axisFor } from './axis.js';
import type { Standing } from './board.js';
import { displayName, FIGURES } from './format.js';

type Point = { rank: number; row: Standing; cost: number; quality: number };

const TOP = 34;
const HEIGHT = 320;
/** Marks closer than this overlap. `x` is in percent of the plot's width, and `y` is in pixels. */
const MARK = { x: 2, y: 12 };

const yOf = (quality: number): number => Math.round(TOP + HEIGHT * (1 - quality));

const price = (usd: number): string =>
  usd.toLocaleString('en', { style: 'currency', currency: 'USD', maximumFractionDigits: 12 });

const beats = (a: Point, b: Point): boolean =>
  a.cost <= b.cost && a.quality >= b.quality && (a.cost < b.cost || a.quality > b.quality);

export function renderPlot(rows: readonly Standing[]): Html {
  const points = rows.flatMap((row, index): Point[] =>
    row.costUsd === null || row.quality === null
      ? []
      : [{ rank: index + 1, row, cost: row.costUsd, quality: row.quality }],
  );
  if (!points.length) return markup`<p class="quiet">No variant has both a score and a known cost.</p>`;
  const { ticks, place, logarithmic } = axisFor(points.map(({ cost }) => cost));
  const xOf = (cost: number) => `${place(cost).toFixed(2)}%`;
  // A variant with grader errors stays off the front, because its quality leaves out those attempts and may be too
  // high.
  const graded = points.filter(({ row }) => !row.graderErrors);
  const front = graded.filter((point) => !graded.some((other) => beats(other, point))).sort((a, b) => a.cost - b.cost);

  const grid = [0, 0.25, 0.5, 0.75, 1].map(
    (quality) => markup`<line class="grid" x2="100%" y1="${yOf(quality)}" y2="${yOf(quality)}"/>
      <text dx="-14" y="${yOf(quality) + 4}" text-anchor="end">${100 * quality}%</text>`,
  );
  const costs = ticks.map(
    (tick) => markup`<line class="grid" x1="${xOf(tick)}" x2="${xOf(tick)}" y1="${TOP}" y2="${yOf(0)}"/>
      <text x="${xOf(tick)}" y="${yOf(0) + 26}" text-anchor="middle">${price(tick)}</text>`,
  );
  const edges = front.slice(1).map((to, index) => {
    const from = front[index] ?? to;
    return markup`<line class="front" x1="${xOf(from.cost)}" y1="${yOf(from.quality)}" x2="${xOf(to.cost)}" y2="${yOf(to.quality)}"/>`;
  });
  const whiskers = points.map(
    ({ cost, row: { interval } }) =>
      markup`<line class="whisker" x1="${xOf(cost)}" x2="${xOf(cost)}" y1="${yOf(interval[0])}" y2="${yOf(interval[1])}"/>`,
  );
  const marks = points.map((point, index) => {
    const { rank, row, cost, quality } = point;
    // A mark that an earlier one would hide keeps a dot in its place, and has its number beside it, towards the middle.
    const crowd = points
      .slice(0, index)
      .filter(
        (other) =>
          Math.abs(place(other.cost) - place(cost)) < MARK.x && HEIGHT * Math.abs(other.quality - quality) < MARK.y,
      );
    const x = 22 * (crowd.length % 7) * (place(cost) > 50 ? -1 : 1);
    const y = 22 * Math.floor(crowd.length / 7) * (quality > 0.5 ? 1 : -1);
    const figures = FIGURES.map(({ heading, cell }) => `\n${heading}: ${cell(row)}`);
    return markup`<svg class="point ${front.includes(point) && 'best'} ${!row.comparison && rows.length > 1 && 'baseline'}" x="${xOf(cost)}" y="${yOf(quality)}">
      <title>${displayName(row.variant)}${figures}</title>${crowd.length > 0 && markup`<line x2="${x}" y2="${y}"/><circle r="2"/>`}
      <circle cx="${x}" cy="${y}" r="10"/><text x="${x}" y="${y + 4}" text-anchor="middle">${rank}</text></svg>`;
  });
  const missing = rows.length - points.length;

  return markup`<figure class="chart">
    <figcaption><span><i class="rank best"></i>None is both better and cheaper</span>
      ${rows.length > 1 && markup`<span><i class="rank baseline"></i>Baseline</span>`}
      <span>Numbers are the table's. Lines are 95% intervals.</span>
      ${missing > 0 && markup`<span>Not shown: ${missing} with no score or an unknown cost.</span>`}</figcaption>
    <div class="scroll"><svg class="scatter ${points.length > 8 && 'crowded'}" height="${yOf(0) + 52}" role="img" aria-label="Cost against quality. The table has the same figures.">
      <text class="unit" dx="-48" y="12">Quality</text>
      <text class="unit" x="50%" y="${yOf(0) + 48}" text-anchor="middle">Cost of an attempt${logarithmic && ' (logarithmic)'}</text>
      ${grid}${costs}${whiskers}${edges}${marks.reverse()}
    </svg></div></figure>`;
}
