// Reads a conversation's state from the journal, for its writer and for any process that watches it.
import { entriesOf, type Journal } from '../journal/index.js';
import { apply } from './reduce.js';
import { emptyState, STATE_SHAPE, type State } from './state.js';

/** The stream's latest snapshot, or the empty state. `catchUp` brings either to the present. */
export async function savedStateOf(journal: Journal, stream: string): Promise<State> {
  return ((await journal.loadSnapshot(stream, STATE_SHAPE))?.state as State | undefined) ?? emptyState();
}

/** Folds into `known` the entries that were written after it. Without one, it starts from the saved state. */
export async function catchUp(journal: Journal, stream: string, known?: State): Promise<State> {
  const state = known ?? (await savedStateOf(journal, stream));
  for await (const entry of entriesOf(journal, stream, state.seq)) apply(state, entry);
  return state;
}
