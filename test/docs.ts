// The manual, as its tests read it.
import { readdirSync, readFileSync } from 'node:fs';
import { marked } from 'marked';

export const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  'examples/chat-server/README.md',
  ...readdirSync('docs', { recursive: true, encoding: 'utf8' }).flatMap((name) =>
    name.endsWith('.md') ? `docs/${name}` : [],
  ),
];

const parsed = new Map();

/** A page's Markdown tokens of these types, at any depth. */
export function tokensOf(page, ...types) {
  if (!parsed.has(page)) {
    const all = [];
    void marked.walkTokens(marked.lexer(readFileSync(page, 'utf8')), (token) => void all.push(token));
    parsed.set(page, all);
  }
  return parsed.get(page).filter(({ type }) => types.includes(type));
}

export const samplesOf = (page, ...languages) =>
  tokensOf(page, 'code').flatMap(({ lang, text }) => (languages.includes(lang) ? text : []));
