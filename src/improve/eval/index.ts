export { requireSandbox } from '../../tools/index.js';
export { digestOfCase, digestOfSubject, holdingsOf } from './digests.js';
export { evaluate } from './evaluate.js';
export { layFiles } from './files.js';
export { grade } from './grade.js';
export { loadSuite } from './load.js';
export { scoresOf } from './scores.js';
export type * from './types.js';
