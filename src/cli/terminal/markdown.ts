// Renders Markdown as terminal lines, including a reply that is still streaming.
import { lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import stringWidth from 'string-width';
import { bold, cyan, dim, hasColour, italic, padded, plain, struck, underline, wrap } from './style.js';

/** The lexer takes quadratic time on some lines, so very long ones are broken. */
const MAX_LINE_CHARS = 10_000;
const LINE_PIECE = new RegExp(`.{1,${MAX_LINE_CHARS}}`, 'gsu');

/**
 * Caches wrapped text until the block ends. A long list is rendered for every frame, and wrapping is most of that work.
 */
const wrapped = new Map<string, string[]>();

function prose(text: string, width: number): string[] {
  const key = `${width} ${text}`;
  const lines = wrapped.get(key) ?? wrap(text, width);
  if (text.length < 1000) wrapped.set(key, lines);
  return lines;
}

const breakLongLines = (source: string) =>
  source.replace(/[^\n]+/g, (line) =>
    line.length > MAX_LINE_CHARS ? (line.match(LINE_PIECE)?.join('\n') ?? '') : line,
  );

const inline = (tokens: readonly Token[] = []): string => (tokens as MarkedToken[]).map(span).join('');

function span(token: MarkedToken): string {
  switch (token.type) {
    case 'strong':
      return bold(inline(token.tokens));
    case 'em':
      return italic(inline(token.tokens));
    case 'del':
      return hasColour() ? struck(inline(token.tokens)) : token.raw;
    case 'codespan':
      return hasColour() ? cyan(token.text) : token.raw;
    case 'link':
    case 'image': {
      const [text, href] = [inline(token.tokens), plain(token.href)];
      return href.endsWith(text) ? underline(text || href) : `${text} (${underline(href)})`;
    }
    case 'br':
      return '\n';
    case 'checkbox':
      return token.checked ? '[x] ' : '[ ] ';
    case 'text':
      return token.tokens ? inline(token.tokens) : plain(token.text);
    case 'escape':
      return token.text;
    default:
      return token.raw;
  }
}

function list({ items, ordered, start }: Tokens.List, width: number): string[] {
  return items.flatMap(({ tokens }, index) => {
    const [first] = tokens;
    const box = first?.type === 'checkbox' ? inline([first]) : '';
    const marker = `${ordered ? `${Number(start) + index}.` : '•'} ${box}`;
    const [head = '', ...rest] = tokens.slice(box ? 1 : 0).flatMap((token) => block(token, width - marker.length));
    return [marker + head, ...rest.map((line) => ' '.repeat(marker.length) + line)];
  });
}

/** A table that is too wide is shown as a list of records. */
function table({ header, rows, align }: Tokens.Table, width: number): string[] {
  const names = header.map(({ tokens }) => bold(inline(tokens)));
  const cells = rows.map((row) => row.map(({ tokens }) => inline(tokens)));
  const widths = names.map((name, column) =>
    cells.reduce((most, row) => Math.max(most, stringWidth(row[column] ?? '')), stringWidth(name)),
  );
  if (widths.reduce((sum, one) => sum + one + 2, -2) > width)
    return cells.flatMap((row) => row.flatMap((cell, at) => wrap(`${names[at]}: ${cell}`, width, at ? '  ' : '• ')));
  const line = (row: string[]) =>
    row
      .map((cell, at) => {
        const room = widths[at] ?? 0;
        return align[at] === 'right' ? ' '.repeat(room - stringWidth(cell)) + cell : padded(cell, room);
      })
      .join('  ')
      .trimEnd();
  return [line(names), dim(widths.map((one) => '─'.repeat(one)).join('  ')), ...cells.map(line)];
}

function block(any: Token, width: number): string[] {
  const token = any as MarkedToken;
  switch (token.type) {
    case 'space':
      return [];
    case 'heading':
      return wrap(bold(`${'#'.repeat(token.depth)} ${inline(token.tokens)}`), width);
    case 'code':
      // Code is left for the terminal to wrap, so that a copied line is still one line.
      return [dim(`\`\`\`${plain(token.lang ?? '')}`), ...token.text.split('\n').map(cyan), dim('```')];
    case 'blockquote':
      return blocks(token.tokens, width - 2).map((line) => dim('│ ') + line);
    case 'list':
      return list(token, width);
    case 'table':
      return table(token, width);
    case 'hr':
      return [dim('───')];
    case 'paragraph':
    case 'text':
      return prose(token.tokens ? inline(token.tokens) : plain(token.text), width);
    default:
      return wrap(token.raw.trimEnd(), width);
  }
}

const blocks = (tokens: readonly Token[], width: number): string[] =>
  tokens
    .filter(({ type }) => type !== 'space')
    .flatMap((token, index) => [...(index ? [''] : []), ...block(token, width)]);

function tokenize(source: string): Token[] {
  try {
    return lexer(source);
  } catch {
    return [{ type: 'verbatim', raw: source }]; // nested too deeply
  }
}

export class MarkdownStream {
  /** The text from the start of the block that is still growing. */
  #source = '';
  /** How many of that block's lines have already been returned as settled, and at which width. */
  #settled = { lines: 0, width: 0 };

  add(text: string): void {
    this.#source += text;
  }

  /**
   * `settled` lines will not change, and are returned only once. `live` lines follow them and may still change. Each
   * block starts with an empty line. The top of a block that is taller than `height` counts as settled.
   */
  take(width: number, height: number): { settled: string[]; live: string[] } {
    const source = breakLongLines(plain(this.#source.replace(/\r$/, ''))) + (this.#source.endsWith('\r') ? '\r' : '');
    // Only a whole line shows whether it starts a new block.
    const whole = source.slice(0, source.lastIndexOf('\n') + 1);
    const tokens = tokenize(whole);
    const growing = tokens.findLastIndex(({ type }) => type !== 'space');
    const tail = tokens
      .slice(growing)
      .map(({ raw }) => raw)
      .join('');
    const canSplit = growing > 0 && whole.endsWith(tail);
    const settled = canSplit ? this.#render(tokens.slice(0, growing), width) : [];
    if (canSplit) this.#endBlock();
    this.#source = canSplit ? source.slice(whole.length - tail.length) : source;

    const rest = tokenize(this.#source.replace(/\r$/, ''));
    const live = this.#render(rest, width);
    // No row of a table is settled early, because a later row may widen its columns.
    const overflow = rest[0]?.type === 'table' ? 0 : Math.max(0, live.length - height);
    this.#settled = { lines: this.#settled.lines + overflow, width: this.#settled.lines ? this.#settled.width : width };
    return { settled: [...settled, ...live.slice(0, overflow)], live: live.slice(overflow) };
  }

  /** Returns every line that has not been settled, and empties the stream. */
  end(width: number): string[] {
    const lines = this.#render(tokenize(breakLongLines(plain(this.#source))), width);
    this.#source = '';
    this.#endBlock();
    return lines;
  }

  #endBlock(): void {
    this.#settled.lines = 0;
    wrapped.clear();
  }

  #render(tokens: readonly Token[], width: number): string[] {
    const lines = blocks(tokens, this.#settled.lines ? this.#settled.width : width);
    return (lines.length ? ['', ...lines] : []).slice(this.#settled.lines);
  }
}
