// What the commands that look back need. `longhaul run` never loads it.

export { pageOf } from '../page/page.js';
export { showLines } from '../text/show.js';
export { findRun, latestRun } from './find-run.js';
export { pruneRun } from './prune.js';
export { recordOf } from './run-record.js';
export { listedRun, runJson, runLines } from './runs.js';
export { wholeCall } from './whole-call.js';
