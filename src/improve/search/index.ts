export { gepa, type OptimizerOptions, skillOpt } from './bridges.js';
export { codeSurface } from './code.js';
export { codeAgent } from './code-agent.js';
export { diffOf } from './diff.js';
export { improve } from './improve.js';
export { bytesOf } from './live-file.js';
export { readSearch } from './store.js';
export { sweep } from './sweep.js';
export type * from './types.js';
