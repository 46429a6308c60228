// `longhaul/improve`. Whatever is exported here is kept for ever.
export type { Case, Suite } from './eval/index.js';
