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
    // Each wake-up costs a reader a query, so deltas that arrive together wake it only once.
    draft.waking ??= setImmediate(() => {
      draft.waking = undefined;
      this.wake(conversation);
    });
  }

  /**
   * Returns the text that is new to a reader who has the entries up to `seq` and the first `chars` characters of the
   * draft. It does not scan the older text.
   */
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

  /** Call this before the request's end is journalled. */
  discard(conversation: string): void {
    this.#texts.delete(conversation);
  }

  /** Wakes this conversation's readers. */
  wake(conversation: string): void {
    this.#changes.emit(`draft ${conversation}`);
  }

  subscribe(conversation: string, wake: () => void): () => void {
    this.#changes.on(`draft ${conversation}`, wake);
    return () => this.#changes.off(`draft ${conversation}`, wake);
  }
}
