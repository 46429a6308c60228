// Finds private keys in text, and tells them from code that only mentions their header.
import { looksRandom } from './value-looks.js';

const PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[^]){1,20000})|^Private-Lines: \d+((?:\s+[\w+/=]+$){1,100})/gm;

const RUN = /[A-Za-z\d+/]+={0,2}/g;
/** The most characters that may precede the key on a line, such as quotes or the path and line number from `grep`. */
const MAX_MARGIN_CHARS = 300;
/** Matches a line that may come between the header and the key: a field such as `DEK-Info`, or a bare line prefix. */
const PREAMBLE_LINE = /\b(Proc-Type|DEK-Info|Version|Comment|Charset|Hash): |^[^A-Za-z]*$|^\S*[:-]\s*$/;

/** Names in code are mostly runs of small letters, or all capitals. Base64 seldom is. */
const isWordy = (run: string) => (run.match(/[a-z]{3,}|^[A-Z]+$/g) ?? []).join('').length * 2 > run.length;
const isFullLine = (run = '') =>
  run.length >= 24 && (/\d/.test(run) || looksRandom(run)) && (run.length >= 60 || !isWordy(run));

function startsWithKey(body: string): boolean {
  const first = [...body.matchAll(RUN)].find(([run]) => isFullLine(run) && /[a-z]/.test(run) && /[A-Z]/.test(run));
  const before = body.slice(0, first?.index).split('\n');
  return (
    first !== undefined &&
    before.every(({ length }) => length <= MAX_MARGIN_CHARS) &&
    before.slice(1, -1).every((line) => PREAMBLE_LINE.test(line))
  );
}

/** Returns each line of each private key in the text, and also each key joined up. The text may be JSON or a diff. */
export function findPrivateKeys(text: string): { value: string }[] {
  return [...text.matchAll(PRIVATE_KEY)].flatMap(({ 0: whole, 1: pem, 2: putty, index }) => {
    const body = (pem ?? putty ?? '').replace(/\\{1,8}[nr]/g, '\n').replaceAll('\\/', '/');
    if (!startsWithKey(body)) return [];
    const runs = (body.match(RUN) ?? []).filter((run) => run !== '+');
    const isClosed = putty !== undefined || /^-+END /.test(text.slice(index + whole.length, index + whole.length + 12));
    // A key ends in one shorter line. If the key was truncated, an ordinary word may follow it instead.
    const isLastLine = (run: string, at: number) =>
      run.length >= 8 &&
      run.length % 4 < 2 &&
      isFullLine(runs[at - 1]) &&
      (!isWordy(run) || run.endsWith('=') || (isClosed && at >= runs.length - 2));
    const lines = runs.filter((run, at) => isFullLine(run) || isLastLine(run, at));
    return [...lines, lines.join('')].map((value) => ({ value }));
  });
}
