// `longhaul/knowledge`. Whatever is exported here is kept for ever.
export {
  type Citation,
  fileStore,
  type KnowledgeBase,
  type KnowledgeOptions,
  type KnowledgeStore,
  knowledgeSearchTool,
  openKnowledge,
  type Source,
} from './base/index.js';
