const UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 });
const PATTERN = new RegExp(`^ *${UNITS.map(([unit]) => `(?:(\\d+(?:\\.\\d+)?)${unit} *)?`).join('')}$`);

export function parseDuration(text) {
  const amounts = PATTERN.exec(text)?.slice(1);
  if (!amounts?.some(Boolean)) throw new SyntaxError(`Not a duration: ${text}`);
  return Math.round(UNITS.reduce((sum, [, size], index) => sum + size * (amounts[index] ?? 0), 0));
}
