export function peakOf(calls) {
  const starts = Float64Array.from(calls, ({ start }) => start).sort();
  const ends = Float64Array.from(calls, ({ end }) => end).sort();
  let peak = { count: 0, at: null };
  let ended = 0;
  for (const [index, at] of starts.entries()) {
    while (ends[ended] <= at) ended++;
    const count = index + 1 - ended;
    if (count > peak.count) peak = { count, at };
  }
  return peak;
}
