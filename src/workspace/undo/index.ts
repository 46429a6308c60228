export { type Checkpoint, Checkpoints, type FileDiff, type NotKept, type TurnName } from './checkpoints.js';
export type { Undone } from './undoing.js';
