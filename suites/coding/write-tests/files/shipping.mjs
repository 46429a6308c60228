/** The price of shipping an order, in cents. */
export function shipping({ grams, orderCents, express = false }) {
  if (grams <= 0 || grams > 30000) throw new RangeError('We cannot ship this weight.');
  if (orderCents >= 5000 && !express) return 0;
  const price = 400 + 150 * Math.ceil(Math.max(0, grams - 2000) / 1000);
  return express ? price * 2 : price;
}
