export type { Job } from './serve.js';
export { queueSettings } from './settings.js';
export type { TaskQueue } from './task-queue.js';

/** Loaded on demand, because every `longhaul run` loads this index. */
export const loadQueue = () => import('./task-queue.js');
export const loadServer = () => import('./serve.js');
