// Extracts a page's text. Every word stays on its line in the file, so that a citation's line numbers are right.
import { Tokenizer } from 'htmlparser2';

const UNSEEN = /^(script|style)$/;
/** These tags may occur in the middle of a word, so no space is put in their place. */
const INLINE = /^(a|abbr|b|code|em|i|kbd|mark|s|small|span|strong|sub|sup|u|var|wbr)$/;

export function htmlToText(html: string): string {
  const parts: string[] = [];
  let [done, unseen] = [0, false];
  const keep = (text: string) => text && parts.push(text);
  const skipTo = (end: number) => {
    keep(html.slice(done, end).replace(/[^\n]+/g, ''));
    done = Math.max(done, end);
  };
  const tag = (opens: boolean) => (start: number, end: number) => {
    const name = html.slice(start, end).toLowerCase();
    unseen = opens && UNSEEN.test(name);
    if (!INLINE.test(name) && parts.at(-1)?.at(-1)?.trim()) keep(' ');
  };
  const ignore = () => {};
  const tokenizer = new Tokenizer(
    {},
    {
      ontext(start, end) {
        if (unseen || start < done) return;
        skipTo(start);
        keep(html.slice(start, end));
        done = end;
      },
      ontextentity(codePoint, end) {
        skipTo(end);
        keep(codePoint < 32 ? ' ' : String.fromCodePoint(codePoint));
      },
      onopentagname: tag(true),
      onclosetag: tag(false),
      onattribdata: ignore,
      onattribentity: ignore,
      onattribend: ignore,
      onattribname: ignore,
      oncdata: ignore,
      oncomment: ignore,
      ondeclaration: ignore,
      onend: ignore,
      onopentagend: ignore,
      onprocessinginstruction: ignore,
      onselfclosingtag: ignore,
    },
  );
  tokenizer.write(html);
  tokenizer.end();
  return parts.join('');
}
