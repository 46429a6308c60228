export { type CaseScore, type CompareOptions, type Comparison, comparePaired } from './compare.js';
export { type Interval, meanOf, sumOf } from './numbers.js';
export { wilsonInterval } from './score-interval.js';
