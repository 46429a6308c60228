// The terminal's output: lines that scroll away for good, and under them a few rows that are redrawn in place.
import stringWidth from 'string-width';

export interface Output {
  columns?: number;
  rows?: number;
  write(text: string): unknown;
}

/** Every row must be narrower than the screen. */
export interface Frame {
  rows: string[];
  cursor: { row: number; column: number };
}

const CSI = '\x1b[';
const up = (rows: number) => (rows > 0 ? `${CSI}${rows}A` : '');
/** Erasing from the top left corner makes tmux copy the screen into its scrollback, so this starts one column in. */
const ERASE_DOWN = `\r${CSI}K${CSI}C${CSI}J\r`;
/** Terminals that support synchronized output show everything between these sequences at once. */
const [BEGIN, END] = [`${CSI}?2026h${CSI}?25l`, `${CSI}?25h${CSI}?2026l`];

export const NO_FRAME: Frame = { rows: [''], cursor: { row: 0, column: 0 } };

export class Screen {
  #shown = NO_FRAME;

  constructor(private readonly output: Output) {}

  /** The last column stays empty, since terminals differ on where a full row leaves the cursor. */
  get width(): number {
    return Math.max((this.output.columns || 80) - 1, 8);
  }

  get height(): number {
    return this.output.rows || 24;
  }

  /** Prints `lines` in place of the last frame, and `frame` under them. */
  update(lines: readonly string[], frame: Frame): void {
    const { rows, cursor } = frame;
    const body = [...lines, ...rows].join('\r\n');
    const toCursor = `${up(rows.length - 1 - cursor.row)}${CSI}${cursor.column + 1}G`;
    this.output.write(BEGIN + up(this.#rowsAboveCursor()) + ERASE_DOWN + body + toCursor + END);
    this.#shown = frame;
  }

  clear(): void {
    this.output.write(`${CSI}H${CSI}2J`);
    this.#shown = NO_FRAME;
  }

  /** Counts rows on the screen. If the terminal has been narrowed, it has wrapped some of the frame's rows. */
  #rowsAboveCursor(): number {
    const { rows, cursor } = this.#shown;
    const columns = this.width + 1;
    const heights = rows.slice(0, cursor.row).map((row) => Math.ceil(stringWidth(row) / columns) || 1);
    const atEnd = cursor.column > 0 && cursor.column >= stringWidth(rows[cursor.row] ?? '');
    return heights.reduce((sum, height) => sum + height, Math.floor((cursor.column - Number(atEnd)) / columns));
  }
}
