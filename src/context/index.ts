export * from './bound.js';
export * from './compaction.js';
export * from './context.js';
export { changedSections, GUIDES } from './notes.js';
export * from './prefix.js';
export { type FoldOptions, foldEverything, foldLargest, rebaseIfItPays } from './rebase.js';
export { foldedLine, isOnlyFoldedLines, render } from './render.js';
export { findEarlierCopy, shortAnswer } from './repeats.js';
export { callTokens, correctEstimate, estimateTokens, headTokens, itemTokens, type Measure } from './size.js';
