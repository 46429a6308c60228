import type { Cell } from '../data/index.js';

const DECIMAL = /^[-+]?(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([-+]?\d+))?$/i;
const WHOLE = /^[-+]?\d+$/;
/**
 * Values below this, such as the p-value 0.03, may be cited to one digit. Above it, that would let 1 stand for 1.49.
 */
const ONE_DIGIT_BELOW = 0.1;

/** Returns the power of ten of the last significant digit: -2 for 2.90, and 2 for 3700. */
function lastPlace([, whole = '', fraction = '', exponent = '0']: RegExpExecArray): number {
  const padding = whole.length - whole.search(/(?<!0)0*$/);
  return Number(exponent) + (fraction ? -fraction.length : padding);
}

const firstPlace = (value: number) => Number(value.toExponential().split('e')[1]);

/**
 * Says whether a cited value is what the cell holds. Text and whole numbers must be exact. A decimal may be rounded to
 * the nearest, and a tie may go either way.
 */
export function holds({ text, value }: Pick<Cell, 'text' | 'value'>, cited: string | number): boolean {
  const claim = String(cited).trim();
  if (claim === text.trim()) return true;
  const digits = DECIMAL.exec(claim.replaceAll('−', '-'));
  if (!digits || typeof value !== 'number' || !Number.isFinite(value)) return false;
  const error = Math.abs(Number(digits[0]) - value);
  if (value === 0 || WHOLE.test(text.trim())) return error === 0 && Number.isSafeInteger(value);
  const coarsest = firstPlace(value) - (Math.abs(value) < ONE_DIGIT_BELOW ? 0 : 1);
  const unit = 10 ** Math.min(lastPlace(digits), coarsest);
  return error <= unit / 2 + 2 * Math.abs(value) * Number.EPSILON;
}
