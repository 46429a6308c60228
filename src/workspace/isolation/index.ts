export { applyPatch, type Merge } from './apply.js';
export { borrowedBy, changesOf, discard, type Isolation, isolate } from './copy.js';
export { restoreKept } from './ignored.js';
