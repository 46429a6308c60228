// Runs turns in other processes, through Postgres and Temporal.
export { ClusterConnection } from './connection.js';
export { ClusterDispatcher } from './dispatcher.js';
export type { Worker } from './server.js';

/** The server is loaded on demand, because every `longhaul run` loads this index. */
export const loadServer = () => import('./server.js');
