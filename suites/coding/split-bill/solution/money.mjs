export const toCents = (text) => Math.round(Number(text) * 100);

export const formatCents = (cents) => (cents / 100).toFixed(2);

export function split(cents, shares) {
  if (cents < 0) return split(-cents, shares).map((part) => -part);
  const all = shares.reduce((sum, share) => sum + share, 0);
  const parts = shares.map((share) => Math.floor((cents * share) / all));
  const left = parts.reduce((rest, part) => rest - part, cents);
  const lost = (index) => (cents * shares[index]) % all;
  for (const index of [...shares.keys()].sort((a, b) => lost(b) - lost(a)).slice(0, left)) parts[index]++;
  return parts;
}
