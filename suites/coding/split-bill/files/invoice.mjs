import { formatCents, split, toCents } from './money.mjs';

/** `total` is text such as "19.99" or "-5". Each payer has a `name` and a whole number of `shares`. */
export function invoice(total, payers) {
  const parts = split(
    toCents(total),
    payers.map(({ shares }) => shares),
  );
  return payers.map(({ name }, index) => `${name}: ${formatCents(parts[index])}`);
}
