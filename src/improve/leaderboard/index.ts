export { type Leaderboard, leaderboardOf, type Standing } from './board.js';
export { asJUnit } from './junit.js';
export { asPage } from './page.js';
export { asTable } from './table.js';
