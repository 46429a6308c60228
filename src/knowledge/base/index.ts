export { type KnowledgeBase, type KnowledgeOptions, openKnowledge } from './base.js';
export { fileStore, findKnowledgeRoot, snapshotKnowledge } from './file-store.js';
export { type Citation, citationLine } from './finder.js';
export { MAX_SOURCE_BYTES } from './reading.js';
export { type Edits, parseSnapshot, reviseSnapshot } from './revision.js';
export { knowledgeSearchTool } from './search-tool.js';
export type { KnowledgeStore, Source } from './source.js';
