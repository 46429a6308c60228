export type { Archive } from './history/run-record.js';
export { notStarted, reportOf } from './report.js';
export { billLine, progressLine } from './text/progress.js';

/** Loaded on demand, because every `longhaul run` loads this index. */
export const loadHistory = () => import('./history/index.js');
export { allowed, type Content, Html, markup, table } from './page/html.js';
export { STYLE as PAGE_STYLE } from './page/style.js';
export { treeLines } from './text/tree.js';
