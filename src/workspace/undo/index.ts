export type { Undone } from './checkpoint-restore.js';
export { Checkpoints, type FileDiff } from './checkpoints.js';
