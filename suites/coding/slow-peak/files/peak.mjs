/** The most calls in progress at once, and the first time that this happened. Times are in ms since 1970. */
export function peakOf(calls) {
  let peak = { count: 0, at: null };
  for (const { start: at } of calls) {
    const count = calls.filter(({ start, end }) => start <= at && at < end).length;
    if (count > peak.count || (count > 0 && count === peak.count && at < peak.at)) peak = { count, at };
  }
  return peak;
}
