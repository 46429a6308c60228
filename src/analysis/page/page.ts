// Renders an analysis as one HTML file that makes no network requests and runs no scripts.
import { clip, counted, utc } from '../../core/index.js';
import { type Content, type Html, markup, renderPage } from '../../report/index.js';
import { costOf, dataOf, limitationsOf, methodOf } from './background.js';
import { figuresOf, tablesOf } from './exhibits.js';
import { conclusions, findingsOf, referencesOf } from './findings.js';
import type { Material } from './gather.js';
import { joined, STATES, stepLink } from './parts.js';
import { stepsOf } from './steps.js';
import { STYLE } from './style.js';

/** These warnings come before any result, so that nobody mistakes an incomplete analysis for a complete one. */
function caveats({ analysis, synthesis, altered, replaced }: Material): Content {
  const { steps, error, outcome } = analysis;
  const unfinished = steps.filter(({ state }) => state !== 'succeeded');
  const lines = [
    unfinished.length > 0 &&
      markup`Of ${counted(steps.length, 'step')}, ${unfinished.length} did not finish: ${joined(unfinished.map(({ id, state }) => markup`${stepLink(id)} (${STATES[state][0]})`))}.`,
    error && error.code !== 'step_failed' && clip(error.message, 1000),
    !synthesis && 'No conclusions were drawn. What each step found is under Steps.',
    altered.length > 0 && `Changed since their steps finished, and so not shown: ${clip(altered.join(', '), 1000)}.`,
    replaced.size > 0 &&
      `These results come from an earlier version of the data. Changed since: ${clip([...replaced].join(', '), 1000)}.`,
  ].filter(Boolean);
  const tone = outcome === 'failed' || altered.length || replaced.size ? 'bad' : 'warn';
  return (
    lines.length > 0 &&
    markup`<div class="notice ${tone}"><b>This analysis is incomplete.</b>${lines.map((line) => markup`<p>${line}</p>`)}</div>`
  );
}

function heading(material: Material): Html {
  const { question, plan, steps, cost, updatedAt } = material.analysis;
  const values = material.synthesis?.findings.flatMap(({ evidence }) => evidence).length ?? 0;
  const at = Date.parse(updatedAt);
  const summary = [
    Number.isFinite(at) && utc(at),
    `${steps.filter(({ state }) => state === 'succeeded').length} of ${counted(steps.length, 'step')} done`,
    values > 0 && `${counted(values, 'value')} checked against the outputs`,
    `cost ${costOf(cost)}`,
  ];
  return markup`<header><p class="kicker">Analysis report</p><h1>${plan?.title || question}</h1>
    ${plan?.title && markup`<p class="question">${question}</p>`}
    <p class="quiet">${joined(summary, ' · ')}</p>${caveats(material)}</header>`;
}

export function pageOf(material: Material): string {
  const { analysis, synthesis } = material;
  const steps: [string, Content] = ['Steps', stepsOf(material)];
  const all: [title: string, body: Content][] = [
    synthesis ? ['Conclusions', conclusions(synthesis)] : steps,
    ['Findings', Boolean(synthesis?.findings.length) && synthesis && findingsOf(synthesis, material)],
    ['Limitations', limitationsOf(material)],
    ['Figures', figuresOf(material)],
    ['Tables', tablesOf(material)],
    ['Data', dataOf(material)],
    ...(synthesis ? [steps] : []),
    ['References', synthesis && referencesOf(synthesis)],
    ['Provenance', methodOf(material)],
  ];
  const sections = all.flatMap(([title, body]) => (body ? { id: title.toLowerCase(), title, body } : []));
  return renderPage({
    title: clip(analysis.plan?.title || analysis.question, 100),
    style: STYLE,
    embedsImages: true,
    header: markup`${heading(material)}<nav aria-label="Contents">${sections.map(({ id, title }) => markup`<a href="#${id}">${title}</a>`)}</nav>`,
    sections,
  });
}
