// The plot's cost axis. It starts at zero, or is logarithmic if costs are more than tenfold apart, as models' often
// are.

export interface Axis {
  ticks: number[];
  /** Returns a cost's position on the axis, from 0 to 100. */
  place: (usd: number) => number;
  logarithmic: boolean;
}

const ROUND_USD = Array.from({ length: 22 }, (_, power) =>
  [1, 2, 5].map((digit) => Number(`${digit}e${power - 12}`)),
).flat();

export function axisFor(costs: readonly number[]): Axis {
  const [least, most] = [Math.min(...costs), Math.max(...costs)];
  if (least > 0 && most > 10 * least) {
    const from = ROUND_USD.findLast((usd) => usd < least) ?? least;
    const to = ROUND_USD.find((usd) => usd > most) ?? most;
    const ticks = ROUND_USD.filter((usd) => usd >= from && usd <= to);
    return {
      ticks: ticks.length > 7 ? ticks.filter((usd) => usd.toExponential().startsWith('1')) : ticks,
      place: (usd) => (100 * Math.log(usd / from)) / Math.log(to / from),
      logarithmic: true,
    };
  }
  const step = ROUND_USD.find((usd) => 5 * usd > (most || 1)) ?? most;
  const steps = Math.floor(most / step) + 1;
  return {
    ticks: Array.from({ length: steps + 1 }, (_, index) => index * step),
    place: (usd) => (100 * usd) / (steps * step),
    logarithmic: false,
  };
}
