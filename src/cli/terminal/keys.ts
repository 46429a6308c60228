// Decodes a terminal's input into keys, however it is split into chunks.

/** A name such as `enter`, `ctrl-c` or `alt-left`, or text that was typed or pasted. */
export type Key = { name: string } | { name: 'text'; text: string };

const ESC = '\x1b';
const [PASTE_START, PASTE_END] = [`${ESC}[200~`, `${ESC}[201~`];

const CONTROLS: Record<string, string> = {
  '\r': 'enter',
  '\t': 'tab',
  '\x7f': 'backspace',
  '\b': 'backspace',
  [ESC]: 'escape',
};
const SEQUENCES: Record<string, string> = {
  A: 'up',
  B: 'down',
  C: 'right',
  D: 'left',
  H: 'home',
  F: 'end',
  M: 'enter',
  Z: 'shift-tab',
  '1~': 'home',
  '7~': 'home',
  '4~': 'end',
  '8~': 'end',
  '3~': 'delete',
};

const nameOfChar = (char: string) =>
  CONTROLS[char] ?? (char < ' ' ? `ctrl-${String.fromCharCode(char.charCodeAt(0) + 96)}` : char);

/** Shift, Alt and Ctrl all mean "the larger step" here, so each is reported as Alt. */
function nameOfSequence(parameters: string, final: string): string {
  const [first = '', modifiers = '1', third] = parameters.split(';');
  // These are the sequences with which kitty and xterm report Enter with a modifier.
  const isEnter = (final === 'u' && first === '13') || (first === '27' && third === '13');
  const name = isEnter ? 'enter' : (SEQUENCES[final === '~' ? `${first}~` : final] ?? 'unknown');
  return modifiers === '1' ? name : `alt-${name}`;
}

/** Returns the first key in `input` and its length, or undefined if its sequence may be incomplete. */
function firstKey(input: string): [Key, number] | undefined {
  const text = /^\P{Cc}+/u.exec(input)?.[0];
  if (text) return [{ name: 'text', text }, text.length];
  if (input[0] !== ESC) return [{ name: nameOfChar(input.charAt(0)) }, 1];
  const rest = input.slice(1, 40);
  if (/^([[O][\d;:?<>]*)?$/.test(rest)) return undefined;
  const [sequence, parameters = '', final = ''] = /^[[O]([\d;:?<>]*)([@-~])/.exec(rest) ?? [];
  if (sequence) return [{ name: nameOfSequence(parameters, final) }, sequence.length + 1];
  // Only these keys combine with Esc to mean Alt. Any other is a separate key, such as the start of the next prompt.
  return /^[bdf\r\x7f]/.test(rest) ? [{ name: `alt-${nameOfChar(rest.charAt(0))}` }, 2] : [{ name: 'escape' }, 1];
}

export class KeyDecoder {
  #buffered = '';
  #paste: string[] | undefined;

  /**
   * Whether the buffered input could be either Esc or the start of a sequence. If nothing follows soon, call `flush`.
   */
  get isAmbiguous(): boolean {
    return this.#buffered !== '' && !this.#paste;
  }

  feed(chunk: string): Key[] {
    const keys: Key[] = [];
    let input = this.#buffered + chunk;
    while (input) {
      if (this.#paste) {
        const end = input.indexOf(PASTE_END);
        const taken = end < 0 ? Math.max(0, input.length - PASTE_END.length) : end;
        this.#paste.push(input.slice(0, taken));
        input = input.slice(end < 0 ? taken : end + PASTE_END.length);
        if (end < 0) break;
        keys.push({ name: 'text', text: this.#paste.join('').replace(/\r\n?/g, '\n') });
        this.#paste = undefined;
      } else if (input.startsWith(PASTE_START)) {
        [this.#paste, input] = [[], input.slice(PASTE_START.length)];
      } else {
        const found = firstKey(input);
        if (!found) break;
        keys.push(found[0]);
        input = input.slice(found[1]);
      }
    }
    this.#buffered = input;
    return keys;
  }

  flush(): Key[] {
    const keys = this.#buffered === ESC ? [{ name: 'escape' }] : [];
    this.#buffered = '';
    return keys;
  }
}
