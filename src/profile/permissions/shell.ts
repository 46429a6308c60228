// Splits a shell command line into its simple commands, for permissions to judge one by one.
// It reads the text alone: what a variable, an alias or a script stands for is beyond it.

/** Where a command's output goes, if another command takes it. */
export type OutputUse = 'pipe' | 'substitution';

export interface ShellLine {
  /** The words of each, unquoted, and without redirections. */
  commands: string[][];
  /** By the command's own array of words. */
  outputs: Map<string[], OutputUse>;
  /** False if the line may do more than its words say: by substitution, a redirection, or syntax not followed here. */
  plain: boolean;
}

const MAX_NESTING = 16;

const BLANK = /[ \t]+|\\\n|#[^\n]*/y;
const REDIRECTION = /(?:\d{0,4}(?:<<<|<<-?|<>|[<>]&|>>|>\||[<>])|&>>?)(?!\()[ \t]*/y;
const UNQUOTED = /[^ \t\n;&|()<>'"`$\\]+/y;
const QUOTED = /[^"`$\\]+/y;
const SINGLE_QUOTED = /'[^']*'?/y;
const VARIABLE = /\$(?:\{\w+\}|[\w@*#?!-]|(?![({['"\\$]))/y;
const HARMLESS_REDIRECTION = /^(\d*>&\d|(\d*|&)>>?\/dev\/null|<\/dev\/null)$/;

const SHELL = /(^|\/)(sh|bash|dash|zsh|ksh|eval|watch|su)$/;
const WRAPPER =
  /(^|\/)(sudo|doas|env|xargs|nohup|timeout|time|nice|ionice|setsid|stdbuf|command|builtin|exec|find|npx|busybox)$/;
const PREFIX = /^([A-Za-z_]\w*\+?=|(if|then|elif|else|while|until|do|!|\{)$)/;
const MAX_WRAPPED_WORDS = 32;

class Scanner implements ShellLine {
  readonly commands: string[][] = [];
  readonly outputs = new Map<string[], OutputUse>();
  plain = true;
  #at = 0;
  #documents: { end: string; expands: boolean }[] = [];

  constructor(
    private readonly text: string,
    private depth: number,
  ) {}

  /** Reads commands up to `closer`, or to the end. */
  script(closer?: ')'): void {
    if (++this.depth > MAX_NESTING) throw new RangeError('The command nests too deeply.');
    let words: string[] = [];
    const endCommand = () => {
      if (words.length) this.commands.push(words);
      const shell = words.findIndex((word) => SHELL.test(word));
      if (shell >= 0 && startsOf(words).includes(shell)) this.#scriptsOf(words.slice(shell));
      words = [];
    };
    while (this.#at < this.text.length) {
      if (this.#take(BLANK) || this.#redirection()) continue;
      const word = this.#word();
      if (word !== undefined) {
        words.push(word);
        continue;
      }
      const separator = this.text[this.#at++];
      if (separator === '|' && this.text[this.#at] !== '|') this.outputs.set(words, 'pipe');
      const feedsShell = words.some((one) => SHELL.test(one));
      endCommand();
      if (separator === closer) break;
      if (separator === '\n') this.#hereDocuments(feedsShell);
      else if (!';&|'.includes(separator ?? '')) this.plain = false;
      if (separator === '(') this.script(')');
    }
    endCommand();
    this.depth--;
  }

  /** Reads text in double quotes, or a here-document, where only substitutions are live. */
  quoted(closer?: '"'): string {
    let text = '';
    while (this.#at < this.text.length && this.text[this.#at] !== closer)
      text += this.#take(QUOTED) ?? this.#special(true) ?? this.text[this.#at++];
    if (this.#at++ >= this.text.length) this.plain = false;
    return text;
  }

  #take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.text)?.[0];
    this.#at += found?.length ?? 0;
    return found;
  }

  #within(text: string, read: (scanner: Scanner) => unknown = (scanner) => scanner.script()): void {
    const inner = new Scanner(text, this.depth);
    read(inner);
    for (const command of inner.commands) this.commands.push(command);
    for (const [command, use] of inner.outputs) this.outputs.set(command, use);
    this.plain = false;
  }

  #scriptsOf([shell = '', ...args]: string[]): void {
    const flag = args.findIndex((arg) => /^-[a-z]*c[a-z]*$/.test(arg));
    if (/(eval|watch)$/.test(shell)) this.#within(args.join(' '));
    else if (flag >= 0) this.#within(args.slice(flag + 1).join('\n'));
  }

  #redirection(): boolean {
    const operator = this.#take(REDIRECTION)?.trim();
    if (!operator) return false;
    const start = this.#at;
    const target = this.#word() ?? '';
    if (/^\d*<<-?$/.test(operator)) this.#documents.push({ end: target, expands: this.#at - start === target.length });
    if (!HARMLESS_REDIRECTION.test(operator + target)) this.plain = false;
    return true;
  }

  #hereDocuments(feedShell: boolean): void {
    for (const { end, expands } of this.#documents.splice(0)) {
      let body = '';
      for (let line = this.#take(/[^\n]*\n?/y); line && line.trim() !== end; line = this.#take(/[^\n]*\n?/y))
        body += line;
      if (feedShell) this.#within(body);
      else if (expands) this.#within(body, (scanner) => scanner.quoted());
    }
  }

  #word(): string | undefined {
    let word: string | undefined;
    for (;;) {
      const piece = this.#take(UNQUOTED) ?? this.#quotation() ?? this.#special(false);
      if (piece === undefined) return word;
      word = (word ?? '') + piece;
    }
  }

  #quotation(): string | undefined {
    if (this.#take(/"/y)) return this.quoted('"');
    const single = this.#take(SINGLE_QUOTED);
    if (single && !single.slice(1).endsWith("'")) this.plain = false;
    return single?.replaceAll("'", '');
  }

  /** An escape, a variable or a substitution. */
  #special(inQuotes: boolean): string | undefined {
    const escaped = this.#take(/\\[\s\S]?/y);
    if (escaped) return inQuotes && !/[\n"`$\\]/.test(escaped.slice(1)) ? escaped : escaped.slice(1).replace('\n', '');
    const variable = this.#take(VARIABLE) ?? (inQuotes ? this.#take(/\$(?=['"])/y) : undefined);
    if (variable) return variable;
    const opening = this.#take(inQuotes ? /`[^`]*`?|\$\(?/y : /`[^`]*`?|\$'(?:[^'\\]|\\.){0,9999}'|\$\(?/y);
    if (!opening) return undefined;
    this.plain = false;
    const outer = this.commands.length;
    if (opening === '$(') this.script(')');
    else if (opening.startsWith('`')) this.#within(opening.replaceAll('`', ''));
    for (const command of this.commands.slice(outer)) this.outputs.set(command, 'substitution');
    return opening.startsWith("$'") ? opening.slice(2, -1) : '';
  }
}

/** Where the program's name may stand: past assignments and keywords, and anywhere after a program that runs another. */
function startsOf(words: readonly string[]): number[] {
  const first = words.findIndex((word) => !PREFIX.test(word));
  if (first < 0) return [];
  const count = WRAPPER.test(words[first] ?? '') ? Math.min(words.length - first, MAX_WRAPPED_WORDS) : 1;
  return Array.from({ length: count }, (_, index) => first + index);
}

/** Every way to read a command that a denial should see, such as `rm x` in `A=1 sudo /bin/rm x`. */
export function readingsOf(words: readonly string[]): string[] {
  const from = (start: number) => {
    const text = words.slice(start).join(' ');
    return [text, text.slice((words[start] ?? '').lastIndexOf('/') + 1)];
  };
  return [...new Set([words.join(' '), ...startsOf(words).flatMap(from)])];
}

/** Undefined for a line that nests too deeply to be read. */
export function parseShellLine(line: string): ShellLine | undefined {
  const scanner = new Scanner(line, 0);
  try {
    scanner.script();
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
  return scanner;
}
