// The output of a command that nobody has read yet. However much is printed, only its start and its end are kept.
// It is held as bytes in two buffers that are reused, since a flood of strings would make the heap grow.
import { isAscii } from 'node:buffer';

/** Output of up to twice this size is kept whole. */
const KEPT_BYTES = 2 * 2 ** 20;
/** Longer output keeps only this much from each end. It is incomplete anyway, and keeping more would waste memory. */
const KEPT_BYTES_AFTER_OVERFLOW = 256 * 2 ** 10;
/** All the commands of a process keep at most this much together. Past it, the largest buffer is halved. */
const SHARED_BYTES = 24 * 2 ** 20;
/** No command is made to keep less than this from each end, which is more than a model is shown. */
const LEAST_KEPT_BYTES = 16 * 2 ** 10;
const EMPTY = Buffer.alloc(0);

const holders = new Set<UnreadOutput>();

const continuesCharacter = (byte = 0) => (byte & 0xc0) === 0x80;

function countCharacters(bytes: Buffer): number {
  if (isAscii(bytes)) return bytes.length;
  let count = 0;
  for (let at = 0; at < bytes.length; at++) if (!continuesCharacter(bytes[at])) count++;
  return count;
}

/** The length of `bytes` without a last character that is still incomplete. */
function wholeLength(bytes: Buffer): number {
  let start = bytes.length - 1;
  while (start > bytes.length - 4 && continuesCharacter(bytes[start])) start--;
  const first = bytes[start] ?? 0;
  const needed = first >= 0xc2 && first <= 0xf4 ? Math.clz32(~first << 24) : 0;
  return bytes.length - start < needed ? start : bytes.length;
}

export class UnreadOutput {
  /** The buffer holds the first `#limit` bytes, followed by a ring buffer with the newest `#limit` bytes. */
  #buffer = EMPTY;
  #limit = KEPT_BYTES;
  /** How many bytes were written to the buffer, those that the ring has overwritten included. */
  #written = 0;
  #characters = 0;
  #hasGap = false;

  add(bytes: Buffer): void {
    this.#characters += countCharacters(bytes);
    const before = this.#buffer.length;
    this.#write(bytes);
    if (this.#hasGap && this.#limit > KEPT_BYTES_AFTER_OVERFLOW) this.#lowerLimit(KEPT_BYTES_AFTER_OVERFLOW);
    if (this.#buffer.length === before) return;
    holders.add(this);
    UnreadOutput.#shareMemory();
  }

  /** Returns the kept output as whole characters, and the number of characters dropped between `head` and `tail`. */
  peek(): { head: string; dropped: number; tail: string } {
    if (!this.#hasGap) return { head: this.#buffer.toString('utf8', 0, this.#written), dropped: 0, tail: '' };
    const [head, tail] = this.#parts();
    const start = head.subarray(0, wholeLength(head));
    const end = tail.subarray([0, 1, 2].find((at) => !continuesCharacter(tail[at])) ?? 3);
    const dropped = Math.max(1, this.#characters - countCharacters(start) - countCharacters(end));
    return { head: start.toString(), dropped, tail: end.toString() };
  }

  /**
   * Works like `peek`, and clears the output. If `moreMayCome`, an incomplete last character is kept for the next call.
   */
  take(moreMayCome: boolean): ReturnType<UnreadOutput['peek']> {
    const last = Buffer.concat(this.#parts().map((part) => part.subarray(-4)));
    const half = moreMayCome ? last.subarray(wholeLength(last)) : EMPTY;
    const kept = this.peek();
    this.clear();
    if (!half.length) return kept;
    this.add(half);
    const end = kept.dropped ? 'tail' : 'head';
    return { ...kept, [end]: kept[end].slice(0, -half.toString().length) };
  }

  clear(): void {
    [this.#buffer, this.#limit, this.#written, this.#characters, this.#hasGap] = [EMPTY, KEPT_BYTES, 0, 0, false];
    holders.delete(this);
  }

  #bufferIndex(offset: number): number {
    return offset < this.#limit ? offset : this.#limit + (offset % this.#limit);
  }

  #write(bytes: Buffer): void {
    const needed = Math.min(this.#written + bytes.length, 2 * this.#limit);
    if (needed > this.#buffer.length)
      this.#buffer = Buffer.concat([this.#buffer], Math.min(2 * needed, 2 * this.#limit));
    for (let at = 0; at < bytes.length; ) {
      const copied = bytes.copy(this.#buffer, this.#bufferIndex(this.#written), at);
      at += copied;
      this.#written += copied;
    }
    this.#hasGap ||= this.#written > 2 * this.#limit;
  }

  #parts(): [head: Buffer, tail: Buffer] {
    const [buffer, limit] = [this.#buffer.subarray(0, this.#written), this.#limit];
    if (this.#written <= 2 * limit) return [buffer.subarray(0, limit), buffer.subarray(limit)];
    const oldest = this.#bufferIndex(this.#written);
    return [buffer.subarray(0, limit), Buffer.concat([buffer.subarray(oldest), buffer.subarray(limit, oldest)])];
  }

  #lowerLimit(limit: number): void {
    const parts = this.#parts();
    [this.#buffer, this.#written, this.#limit] = [EMPTY, 0, limit];
    for (const part of parts) this.#write(part);
  }

  static #shareMemory(): void {
    for (;;) {
      const all = [...holders];
      if (all.reduce((sum, each) => sum + each.#buffer.length, 0) <= SHARED_BYTES) return;
      // Output that is still whole is cut only when cutting that of the others is not enough.
      const large = all.filter((each) => each.#buffer.length > 2 * LEAST_KEPT_BYTES);
      const [largest] = large.sort(
        (a, b) => Number(b.#hasGap) - Number(a.#hasGap) || b.#buffer.length - a.#buffer.length,
      );
      if (!largest) return;
      largest.#lowerLimit(largest.#limit / 2);
    }
  }
}
