export { type Document, SearchIndex } from './search-index.js';
export { payingOnce } from './vectors.js';
