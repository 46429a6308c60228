export type { Archive } from './history/run-record.js';
export { notStarted, reportOf } from './report.js';
export { billLine } from './text/bill-line.js';
export { printable, progressLine } from './text/progress.js';

/** Loaded on demand, because every `longhaul run` loads this index. */
export const loadHistory = () => import('./history/index.js');
export { abridged, byteSize, columns, counted, dollars, duration, percent, utc, whole } from './format.js';
export { allowed, type Content, Html, markup, table } from './page/html.js';
export { STYLE as PAGE_STYLE } from './page/style.js';
export { treeLines } from './text/tree.js';
