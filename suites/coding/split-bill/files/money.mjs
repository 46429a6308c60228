export const toCents = (text) => Math.trunc(Number(text) * 100);

export const formatCents = (cents) => (cents / 100).toFixed(2);

export function split(cents, shares) {
  const all = shares.reduce((sum, share) => sum + share, 0);
  return shares.map((share) => Math.round((cents * share) / all));
}
