export { type Document, SearchIndex } from './search-index.js';
export { cacheEmbeddings } from './vectors.js';
