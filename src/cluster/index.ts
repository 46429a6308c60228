// `longhaul/cluster`. Whatever is exported here is kept for ever.
export { startWorker, type Worker, type WorkerOptions } from '../worker-process.js';
