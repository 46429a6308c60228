export type Interval = [low: number, high: number];

export const sumOf = (values: readonly number[]): number => values.reduce((sum, value) => sum + value, 0);

export const meanOf = (values: readonly number[]): number => sumOf(values) / values.length;

/** The interval of the opposite difference. Subtraction, unlike negation, never gives -0. */
export const mirrored = ([low, high]: Interval): Interval => [0 - high, 0 - low];

/** Finds by bisection the value between `from` and `to` at which `holds` stops being true. */
export function boundary(from: number, to: number, holds: (value: number) => boolean): number {
  let [inside, outside] = [from, to];
  for (let step = 0; step < 60; step++) {
    const middle = (inside + outside) / 2;
    if (holds(middle)) inside = middle;
    else outside = middle;
  }
  return outside;
}

/** The chance that a standard normal value exceeds `z`, by a series whose terms are all positive. */
function normalTail(z: number): number {
  let sum = 0;
  for (let term = z, odd = 3; sum + term > sum; term *= (z * z) / odd, odd += 2) sum += term;
  return 0.5 - (sum * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
}

/** The two-sided critical value of the normal distribution, such as 1.96 for a confidence of 0.95. */
export const criticalZ = (confidence: number): number => boundary(0, 8, (z) => normalTail(z) > (1 - confidence) / 2);

/**
 * Returns a generator that gives the same 32-bit values on every machine. It hashes a counter with MurmurHash3's
 * finaliser.
 */
export function seededBits(seed: number): () => number {
  let counter = seed | 0;
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    const once = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
    return twice ^ (twice >>> 16);
  };
}
