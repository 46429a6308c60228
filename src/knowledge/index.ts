// The entry point `longhaul/knowledge`. Everything exported here is published API, and must stay compatible.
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
