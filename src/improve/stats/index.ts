export {
  type CaseScore,
  type CompareOptions,
  type Comparison,
  comparePaired,
  DEFAULT_MARGIN,
  MAX_MARGIN,
} from './compare.js';
export { type Interval, meanOf, sumOf } from './numbers.js';
export { wilsonInterval } from './score-interval.js';
