// Looks for many values at once, in time that hardly grows with their number.

/** The search hashes this many characters at each position, so it cannot find a shorter value. */
export const MIN_VALUE_CHARS = 4;

export interface Match {
  /** The position in the text at which the match starts. */
  at: number;
  /** The lengths of the values that match in full. */
  whole: number[];
  /** The length of the longest match with a value, whether full or partial. */
  piece: number;
}

/** Moves a window of four characters on by one. It holds the low byte of each. */
const slide = (window: number, code: number) => (window << 8) | (code & 0xff);
const hashWindow = (window: number) => Math.imul(window, 0x9e3779b1) >>> 10;

export class ValueIndex {
  readonly #sorted: string[];
  /** Marks the hash of each value's first characters, which rules out nearly every place in a text. */
  readonly #starts: Uint8Array;

  /** With a `step` of -1 the index reads backwards, and so finds the ends of values instead of their starts. */
  constructor(
    values: readonly string[],
    private readonly step: 1 | -1,
  ) {
    this.#sorted = values.map((value) => (step > 0 ? value : value.split('').reverse().join(''))).sort();
    this.#starts = new Uint8Array(2 ** Math.min(22, 10 + Math.ceil(Math.log2(values.length + 1))));
    for (const value of this.#sorted) {
      const window = Array.from({ length: MIN_VALUE_CHARS }, (_, at) => value.charCodeAt(at)).reduce(slide, 0);
      this.#starts[hashWindow(window) & (this.#starts.length - 1)] = 1;
    }
  }

  forEachMatch(text: string, onMatch: (match: Match) => void): void {
    const [starts, step] = [this.#starts, this.step];
    const mask = starts.length - 1;
    let window = 0;
    for (let read = 1, at = step > 0 ? 0 : text.length - 1; read <= text.length; read++, at += step) {
      window = slide(window, text.charCodeAt(at));
      if (starts[hashWindow(window) & mask] === 0 || read < MIN_VALUE_CHARS) continue;
      const match = this.matchAt(text, at - (MIN_VALUE_CHARS - 1) * step);
      if (match.piece >= MIN_VALUE_CHARS) onMatch(match);
    }
  }

  /** Matches at one position, by narrowing the range of values that agree with the text, one character at a time. */
  matchAt(text: string, at: number): Match {
    const whole: number[] = [];
    let [low, high] = [0, this.#sorted.length];
    for (let depth = 0; ; depth++) {
      if (this.#sorted[low]?.length === depth) {
        whole.push(depth);
        low++;
      }
      const code = text.charCodeAt(at + depth * this.step);
      low = this.#firstFrom(code, depth, low, high);
      high = this.#firstFrom(code + 1, depth, low, high);
      if (low >= high) return { at, whole, piece: depth };
    }
  }

  /** The first value in the range whose character at `depth` is `code` or later. */
  #firstFrom(code: number, depth: number, from: number, to: number): number {
    let [low, high] = [from, to];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#sorted[middle]?.charCodeAt(depth) ?? 0) >= code) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
