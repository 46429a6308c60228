export { bytesOf } from './live-file.js';
export { readSearch } from './store.js';
export type * from './types.js';
