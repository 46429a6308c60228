export { receiveTurn } from './receive.js';
export { sendTurn } from './send.js';
export { tieOf } from './terms.js';
