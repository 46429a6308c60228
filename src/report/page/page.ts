// A run as one file that asks nothing of the network, and that lets nothing run but its own script.
import { atLeast, clip, percent, whole } from '../../core/index.js';
import type { RunRecord } from '../history/run-record.js';
import { headOf } from '../text/summary.js';
import { billSection } from './bill.js';
import { sectionsOf } from './chapter.js';
import { allowed, Html, markup } from './html.js';
import { METHOD_SECTION } from './method.js';
import { SCRIPT } from './script.js';
import { STYLE } from './style.js';
import { workersSection } from './workers.js';

const POLICY = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${allowed(STYLE)}; script-src ${allowed(SCRIPT)}`;

const MAX_ERROR_CHARS = 400;

function figures({ totals: { bill, rounds }, breaks, root, workers }: RunRecord): Html {
  const uncounted = [root, ...workers].some(({ story }) => story.requests.some(({ charge }) => !charge.usage));
  const { inputTokens, cacheReadTokens } = bill.usage;
  const unplanned = breaks.filter(({ kind }) => kind !== 'planned').length;
  const tiles = [
    [
      bill.unknownRequests && bill.knownUsd ? 'Cost, at least' : 'Cost',
      atLeast(bill.knownUsd, !bill.unknownRequests || bill.knownUsd > 0),
    ],
    ['Rounds', whole(rounds)],
    [
      uncounted && inputTokens ? 'Prompt tokens, at least' : 'Prompt tokens',
      uncounted && !inputTokens ? 'unknown' : whole(inputTokens),
    ],
    ['Read from cache', uncounted && !inputTokens ? 'unknown' : percent(cacheReadTokens, inputTokens)],
    [
      'Breaks of the cache',
      markup`${whole(breaks.length)} <small>${unplanned > 0 && `${whole(unplanned)} not planned`}</small>`,
    ],
  ];
  return markup`<div class="figures">${tiles.map(([name, value]) => markup`<div><span class="quiet">${name}</span><b>${value}</b></div>`)}</div>`;
}

function heading(run: RunRecord, links: Html): Html {
  const { id, title, status } = run.overview;
  const head = headOf(run);
  const tone = status === 'succeeded' ? run.root.story.checked && 'good' : status !== 'running' && 'bad';
  const error = tone === 'bad' && run.root.story.error;
  return markup`<nav><span>Longhaul ${run.lead ? 'worker' : 'run'} ${id}</span>${links}</nav>
    <h1>${title}</h1>
    <p class="quiet"><span class="badge ${tone}">${head.status}</span> ${head.facts}</p>
    ${error && markup`<p class="bad"><b>${clip(error, MAX_ERROR_CHARS)}</b></p>`}`;
}

export function pageOf(run: RunRecord): string {
  const { overview, root, tree, totals } = run;
  const whose = tree.length ? ' · the lead' : '';
  const sections = [
    {
      id: 'bill',
      link: 'Bill',
      title: tree.length ? 'The bill, workers included' : 'The bill',
      body: billSection(totals),
    },
    ...(tree.length ? [{ id: 'workers', link: 'Workers', title: 'Workers', body: workersSection(run) }] : []),
    ...sectionsOf(root, '').map((section) => ({ ...section, title: section.title + whose })),
  ];
  const page = markup`<html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${POLICY}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${clip(overview.title, 60)} · Longhaul</title><style>${new Html(STYLE)}</style></head>
    <body><header>${heading(run, markup`${sections.map(({ id, link }) => markup`<a href="#${id}">${link}</a>`)}`)}${figures(run)}</header>
    <main>${sections.map(({ id, title, body }) => markup`<section id="${id}"><h2>${title}</h2>${body}</section>`)}${METHOD_SECTION}</main>`;
  // The bundler would rewrite a tagged template that closes a script, and import a helper that is not installed.
  return `<!doctype html>\n${page.source}<script>${SCRIPT}</script></body></html>\n`;
}
