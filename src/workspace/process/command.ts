// One running command: its unread output, and how it ended.
import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import { type Clock, within } from '../../core/index.js';
import { UnreadOutput } from './unread-output.js';

export type Exit = { code: number } | { failure: string };

/** Returns what a terminal would leave on the screen: no escapes, and only the last state of a redrawn line. */
function asDisplayed(output: string): string {
  // UTF-16 and UTF-32 have NULs between the CR and the LF.
  const text = stripVTControlCharacters(output).replace(/\r\0{0,3}\n/g, '\n');
  let [shown, from] = ['', 0];
  for (let at = text.indexOf('\r'); at >= 0; at = text.indexOf('\r', from)) {
    const [start, next] = [text.lastIndexOf('\n', at) + 1, text.indexOf('\n', at)];
    const end = next < 0 ? text.length : next;
    const states = text.slice(start, end).split('\r');
    shown += text.slice(from, start) + (states.findLast((state) => /[^\0]/.test(state)) ?? '');
    from = end;
  }
  return shown + text.slice(from);
}

export class Command {
  exit: Exit | undefined;
  /** Why the runtime ended the command, if it did. */
  stoppedBecause: string | undefined;
  /** How many characters of output have been taken. */
  taken = 0;
  readonly ended: Promise<void>;
  readonly #listeners = new Set<(bytes: Buffer) => void>();
  readonly #kill: () => void;
  readonly #unread = new UnreadOutput();
  #settle = () => {};
  #discarded = false;
  #finishing = false;
  #lastNotes: (() => Promise<string[]>) | undefined;

  constructor(kill: () => void) {
    this.#kill = kill;
    this.ended = new Promise((resolve) => {
      this.#settle = resolve;
    });
  }

  /** Ends the command's whole process group. */
  async stop(because: string): Promise<void> {
    if (!this.#finishing) this.stoppedBecause ??= because;
    this.#kill();
    await this.ended;
  }

  async stopAfter(seconds: number, clock: Clock): Promise<void> {
    if (!(await within(clock, seconds * 1000, this.ended))) await this.stop(`timed out after ${seconds} s`);
  }

  /** Calls `listener` with the output that is still unread, then with each new piece. */
  watch(listener: (text: string) => void): () => void {
    const { head, tail } = this.#unread.peek();
    if (head) listener(head + tail);
    const decoder = new StringDecoder();
    const decode = (bytes: Buffer) => listener(decoder.write(bytes));
    this.#listeners.add(decode);
    return () => this.#listeners.delete(decode);
  }

  /** Sends all further output to `other`, and keeps none of it here. */
  forwardTo(other: Command): void {
    this.discardOutput();
    this.#listeners.add((bytes) => other.receive(bytes));
  }

  /** Frees the unread output, and keeps no more. */
  discardOutput(): void {
    this.#discarded = true;
    this.#unread.clear();
  }

  /** Returns the output since the last call. */
  take(): string {
    const { head, dropped, tail } = this.#unread.take(!this.exit);
    const gap = dropped ? `\n[${dropped} characters were not kept. Redirect such output to a file.]\n` : '';
    const text = head + gap + tail;
    this.taken += text.length;
    return asDisplayed(text);
  }

  receive(bytes: Buffer): void {
    if (!bytes.length) return;
    if (!this.#discarded) this.#unread.add(bytes);
    for (const listener of this.#listeners) listener(bytes);
  }

  /** Adds a line from the runtime to the output. */
  note(text: string): void {
    this.receive(Buffer.from(`\n[${text}]\n`));
  }

  /** Runs `work` when the command exits, and adds the notes that it returns to the output before `ended` resolves. */
  beforeEnd(work: () => Promise<string[]>): void {
    if (this.#finishing) void work();
    else this.#lastNotes = work;
  }

  finish(exit: Exit): void {
    if (this.#finishing) return;
    this.#finishing = true;
    const end = (notes: string[]) => {
      for (const note of notes) this.note(note);
      this.exit = exit;
      this.#settle();
    };
    if (this.#lastNotes) void this.#lastNotes().then(end, () => end([]));
    else end([]);
  }
}
