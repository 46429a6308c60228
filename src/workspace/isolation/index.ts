export { applyPatch, type Merge } from './apply.js';
export { collectChanges, discard, type Isolation, isolate, listBorrowedPaths } from './copy.js';
export { restoreKept } from './ignored.js';
