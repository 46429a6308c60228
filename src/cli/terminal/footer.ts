// Lines that stay at the bottom of stderr and are redrawn in place, while all else scrolls past above them.
import { printable } from '../../core/index.js';

const [NO_WRAP, WRAP] = ['\x1b[?7l', '\x1b[?7h'];

class Footer {
  #lines: readonly string[] = [];
  #drawn = 0;
  #midLine = false;
  #hidden = false;

  /** Writes `text`, which must already be printable, above the footer. */
  write(text: string): void {
    const erase = this.#drawn ? `\x1b[${this.#drawn}A\r\x1b[J` : '';
    if (text) this.#midLine = !text.endsWith('\n');
    const lines = this.#midLine || this.#hidden ? [] : this.#lines;
    this.#drawn = lines.length;
    // With wrapping off, a line takes one row whatever its width, so that the count of rows to erase is right.
    const drawing = lines.length ? `${NO_WRAP}${lines.map((line) => `${printable(line)}\n`).join('')}${WRAP}` : '';
    if (erase || text || drawing) process.stderr.write(erase + text + drawing);
  }

  set(lines: readonly string[]): void {
    if (lines.join('\n') === this.#lines.join('\n')) return;
    this.#lines = lines;
    this.write('');
  }

  /** Hides the footer while the user types a line. */
  async whileHidden<T>(work: () => Promise<T>): Promise<T> {
    this.#hidden = true;
    try {
      return await work();
    } finally {
      this.#hidden = this.#midLine = false;
    }
  }
}

export const footer = new Footer();
