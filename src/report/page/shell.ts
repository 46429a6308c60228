// Every HTML page is one file that asks nothing of the network, and in which only its own style and script apply.
import { hash } from 'node:crypto';
import { type Content, Html, markup } from './html.js';

// Paper is always light, so the dark colours are for screens alone.
const BASE_STYLE = `
:root {
  color-scheme: light dark;
  --page: #fff; --panel: #f5f6f8; --line: #dfe2e7; --ink: #1a1e25; --quiet: #5b6472; --link: #1c5cb8;
  --good: #17703c; --bad: #c2262e; --warn: #8a5a00;
  --sans: -apple-system, 'Segoe UI', Roboto, 'Liberation Sans', system-ui, sans-serif;
  --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, 'Liberation Mono', monospace;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --page: #12151a; --panel: #1b1f27; --line: #2d333d; --ink: #e4e7ec; --quiet: #9aa3b1; --link: #82b4f5;
    --good: #5fcf8b; --bad: #ff7b7b; --warn: #e8c05a;
  }
}
* { box-sizing: border-box; }
body { margin: 0 auto; background: var(--page); color: var(--ink); }
a { color: var(--link); text-decoration: none; }
a:hover { text-decoration: underline; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; tab-size: 4; }
summary { cursor: pointer; }
nav { display: flex; flex-wrap: wrap; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid var(--line); text-align: left; vertical-align: baseline; }
th { color: var(--quiet); font-size: 13px; }
.number { text-align: right; white-space: nowrap; }
.scroll { overflow-x: auto; }`;

export interface PageSection {
  id: string;
  title: string;
  body: Content;
}

interface Page {
  title: string;
  /** These rules follow the base style sheet, so they can override it. */
  style: string;
  script?: string;
  /** A page may show images only if it says so, and then only those in `data:` URLs. */
  embedsImages?: boolean;
  header: Html;
  sections: readonly PageSection[];
}

/** A content security policy admits an inline style or script by its hash, which no injected one can match. */
const hashSource = (source: string) => `'sha256-${hash('sha256', source, 'base64')}'`;

export function renderPage({ title, style, script, embedsImages, header, sections }: Page): string {
  const sheet = BASE_STYLE + style;
  const policy = [
    "default-src 'none'; base-uri 'none'; form-action 'none'",
    embedsImages && 'img-src data:',
    `style-src ${hashSource(sheet)}`,
    script && `script-src ${hashSource(script)}`,
  ];
  const page = markup`<html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.filter(Boolean).join('; ')}">
    <meta name="viewport" content="width=device-width, initial-scale=1"><meta name="generator" content="Longhaul">
    <title>${title}</title><style>${new Html(sheet)}</style></head>
    <body>${header}
    <main>${sections.map(({ id, title: heading, body }) => markup`<section id="${id}"><h2>${heading}</h2>${body}</section>`)}</main>`;
  // The bundler would rewrite a tagged template that closes a script, and import a helper that is not installed.
  return `<!doctype html>\n${page.source}${script ? `<script>${script}</script>` : ''}</body></html>\n`;
}
