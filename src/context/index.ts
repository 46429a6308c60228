export * from './bound.js';
export * from './compaction.js';
export * from './context.js';
export { changedSections, GUIDES } from './notes.js';
export * from './prefix.js';
export { type FoldTerms, foldEverything, foldLargest, rebaseIfItPays } from './rebase.js';
export { digestOf, isDigest, render } from './render.js';
export { earlierCopyOf, shortAnswer } from './repeats.js';
export { callTokens, corrected, estimateTokens, headTokens, itemTokens, type Measure } from './size.js';
