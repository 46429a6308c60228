// `longhaul/knowledge`. Whatever is exported here is kept for ever.
export {
  type Added,
  type Citation,
  type Freshness,
  fileStore,
  type KnowledgeBase,
  type KnowledgeOptions,
  type KnowledgeStore,
  knowledgeSearchTool,
  openKnowledge,
  type Source,
  type SourceStatus,
} from './base/index.js';
