export { billLine } from './bill-line.js';
export { printable, progressLine } from './progress.js';
export { notStarted, reportOf } from './report.js';
export type { Archive } from './run-record.js';

/** Loaded on demand, because every `longhaul run` loads this index. */
export const loadHistory = () => import('./history.js');
export { abridged, byteSize, columns, counted, dollars, duration, percent, utc, whole } from './format.js';
export { allowed, type Content, Html, markup, table } from './page/html.js';
export { STYLE as PAGE_STYLE } from './page/style.js';
export { treeLines } from './tree.js';
