export { tieOf } from './job.js';
export { receiveTurn } from './receive.js';
export { sendTurn } from './send.js';
