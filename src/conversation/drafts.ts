import { EventEmitter } from 'node:events';

/** The text of replies that are still streaming. Only the whole reply is journalled, so this lives in memory. */
export class Drafts {
  readonly #texts = new Map<string, { seq: number; deltas: string[]; length: number; waking?: NodeJS.Immediate }>();
  readonly #changes = new EventEmitter().setMaxListeners(0);

  /** `seq` is the entry that started the request. */
  extend(conversation: string, seq: number, delta: string): void {
    let draft = this.#texts.get(conversation);
    if (draft?.seq !== seq) this.#texts.set(conversation, (draft = { seq, deltas: [], length: 0 }));
    draft.deltas.push(delta);
    draft.length += delta.length;
    // Each look costs a reader a query, so the deltas that arrived together wake it once.
    draft.waking ??= setImmediate(() => {
      draft.waking = undefined;
      this.wake(conversation);
    });
  }

  /** What is new to a reader who has had the entries up to `seq` and `chars` of the draft. It touches no older text. */
  textAfter(conversation: string, seq: number, chars: number): string {
    const draft = this.#texts.get(conversation);
    if (!draft || draft.seq > seq) return '';
    let [first, start] = [draft.deltas.length, draft.length];
    while (start > chars) start -= draft.deltas[--first]?.length ?? start;
    return draft.deltas
      .slice(first)
      .join('')
      .slice(chars - start);
  }

  /** Call it before the request's end is journalled. */
  discard(conversation: string): void {
    this.#texts.delete(conversation);
  }

  /** Has this conversation's readers look again. */
  wake(conversation: string): void {
    this.#changes.emit(`draft ${conversation}`);
  }

  subscribe(conversation: string, wake: () => void): () => void {
    this.#changes.on(`draft ${conversation}`, wake);
    return () => this.#changes.off(`draft ${conversation}`, wake);
  }
}
