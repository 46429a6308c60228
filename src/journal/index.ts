export type * from './events.js';
export * from './journal.js';
export * from './messages.js';
export { borrowed, journalAt } from './open.js';
export { nameOf as postgresNameOf } from './postgres/faults.js';
export { SqliteJournal } from './sqlite/journal.js';
export { Shelf } from './stored-value.js';
