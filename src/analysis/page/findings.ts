// Renders the synthesis: the conclusions, the findings with their evidence, and the papers that they cite.
import { type Content, type Html, markup } from '../../report/index.js';
import { type Evidence, type Synthesis, uncheckedNumbers } from '../synthesis/index.js';
import { cellAnchor } from './figures-and-tables.js';
import { badge, joined, stepLink, type Tone, withinStep } from './parts.js';
import { prose } from './prose.js';
import type { ReportData } from './report-data.js';

type Finding = Synthesis['findings'][number];

const CONFIDENCE: Record<Finding['confidence'], Tone> = { high: 'good', medium: 'plain', low: 'warn' };
const NOVELTY: Record<Finding['noveltyStatus'], [string, Tone]> = {
  novel: ['novel: not found in a PubMed search', 'plain'],
  confirmed: ['agrees with published work', 'plain'],
  partially_confirmed: ['partly agrees with published work', 'plain'],
  contradicted: ['contradicts published work', 'warn'],
  expected: ['expected', 'plain'],
  unassessed: ['novelty not assessed', 'plain'],
};

/** The papers are numbered in the order of their first mention. */
const citedPapers = ({ findings, keyReferences }: Synthesis): string[] => [
  ...new Set([...findings.flatMap(({ references }) => references), ...keyReferences].map(({ pmid }) => pmid)),
];

/** Lists the numbers in the prose that no evidence backs, so that the reader does not assume that they were checked. */
function unchecked(texts: string[], evidence: readonly Evidence[]): Content {
  const numbers = uncheckedNumbers(texts.join('\n'), evidence);
  return numbers.length > 0 && markup`<p class="quiet">Not checked against a file: ${numbers.join(' · ')}</p>`;
}

export function conclusions({ conclusions: answer, overview, themes, findings }: Synthesis): Html {
  const numberOf = (title: string) =>
    findings.findIndex((one) => one.title.trim().toLowerCase() === title.trim().toLowerCase()) + 1;
  const links = (titles: string[]) =>
    joined(
      titles.map(numberOf).map((number) => number > 0 && markup`<a href="#finding-${number}">Finding ${number}</a>`),
      ' · ',
    );
  const cells = findings.flatMap(({ evidence }) => evidence);
  return markup`<div class="answer">${prose(answer)}</div>${unchecked([answer], cells)}
    ${themes.map(({ statement, narrative, findings: titles }) => markup`<div class="theme"><h3>${statement}</h3>${prose(narrative)}${unchecked([statement, narrative], cells)}<p class="quiet">${links(titles)}</p></div>`)}
    <h3>Approach</h3>${prose(overview)}`;
}

function evidenceRow(one: Evidence, { tables }: ReportData): Html {
  const table = tables.find(({ output }) => output.path === one.path && output.sha256 === one.hash);
  const place = table?.places.get(one);
  const target = table ? (place ? cellAnchor(table, place) : table.anchor) : `step-${one.stepId}`;
  return markup`<tr><td>${typeof one.row === 'number' ? `row ${one.row}` : one.row}</td><td>${one.column}</td>
    <td class="number"><a class="value" href="#${target}" title="The file holds ${one.cell}">${one.value}</a></td>
    <td class="quiet">${table && markup`<a href="#${table.anchor}">${table.label}</a> · `}${withinStep(one.path)}</td></tr>`;
}

function finding(one: Finding, number: number, synthesis: Synthesis, report: ReportData): Html {
  const {
    title,
    description,
    confidence,
    noveltyStatus,
    evidence,
    references,
    stepId,
    translationalRelevance: use,
  } = one;
  const papers = citedPapers(synthesis);
  const citation = ({ pmid, concordance }: Finding['references'][number]) => {
    const article = synthesis.articles.find((each) => each.pmid === pmid);
    const name = article ? `${article.authors} ${article.year}` : `PMID ${pmid}`;
    return markup`<a href="#pmid-${pmid}">${name} [${papers.indexOf(pmid) + 1}]</a> ${concordance}${article?.retracted && [' ', badge('retracted', 'bad')]}`;
  };
  const figures = report.figures.filter(({ step }) => step === stepId).slice(0, 6);
  const sources = [
    markup`Step ${stepLink(stepId)}`,
    ...figures.map(({ anchor, label }) => markup`<a href="#${anchor}">${label}</a>`),
    ...references.map(citation),
  ];
  return markup`<article class="finding" id="finding-${number}"><h3><span class="ordinal">${number}</span>${title}</h3>
    <p class="badges">${badge(`${confidence} confidence`, CONFIDENCE[confidence])} ${badge(...NOVELTY[noveltyStatus])}</p>
    ${prose(description)}
    ${use && markup`<p><span class="quiet">Relevance (${joined([use.stage, use.actionType !== 'none' && use.actionType].map((word) => word && word.replaceAll('-', ' ')))}):</span> ${use.rationale}</p>`}
    ${
      evidence.length > 0
        ? markup`<div class="scroll"><table class="evidence"><thead><tr><th>Evidence</th><th>Column</th><th class="number">Value</th><th>Checked against</th></tr></thead>
          <tbody>${evidence.map((each) => evidenceRow(each, report))}</tbody></table></div>${unchecked([title, description], evidence)}`
        : markup`<p class="quiet">No value in this finding was checked against a file.</p>`
    }
    <p class="quiet">${joined(sources, ' · ')}</p></article>`;
}

export const renderFindings = (synthesis: Synthesis, report: ReportData): Content =>
  synthesis.findings.map((one, index) => finding(one, index + 1, synthesis, report));

export function renderReferences(synthesis: Synthesis): Content {
  const items = citedPapers(synthesis).map((pmid) => {
    const { authors, title, journal, year, retracted } = synthesis.articles.find((one) => one.pmid === pmid) ?? {};
    const relevance = synthesis.keyReferences.find((one) => one.pmid === pmid)?.relevance;
    const sentences = [authors, title].map((text) => text && `${text.replace(/\.$/, '')}. `);
    return markup`<li id="pmid-${pmid}">${sentences}<em>${journal}</em> ${year && `${year}. `}<a href="https://pubmed.ncbi.nlm.nih.gov/${encodeURIComponent(pmid)}/" rel="noreferrer">PMID ${pmid}</a>
      ${retracted && badge('retracted', 'bad')}${relevance && markup`<p class="quiet">${relevance}</p>`}</li>`;
  });
  return items.length > 0 && markup`<ol class="references">${items}</ol>`;
}
