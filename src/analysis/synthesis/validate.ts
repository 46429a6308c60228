// Validates a submission against the steps, the files and the look-ups. It accepts any shape and checks the parts that
// it can read, so that these problems are reported together with the schema's.
import { field, nearest, type Problem } from '../../core/index.js';
import { type Article, pmidSchema } from '../literature/index.js';
import type { CitationChecker } from './evidence.js';
import { findPmids } from './mentions.js';
import { confidenceOf, type StepResult } from './results.js';
import { CONFIDENCES, evidenceSchema } from './schema.js';

export interface ValidationContext {
  steps: readonly StepResult[];
  checkCitation: CitationChecker;
  /** The articles that look-ups returned, by PMID. */
  articles: ReadonlyMap<string, Article>;
  searches: number;
  /** True when the reviewer is available and has not yet been sent a brief. */
  needsReview: boolean;
}

interface Part {
  path: PropertyKey[];
  value: unknown;
}

const TABLE = /\.(csv|tsv|xlsx|parquet|jsonl)(\.gz)?$/i;
const MAX_PROSE_DEPTH = 4;
const REQUIRED_CONCORDANCE = new Map([
  ['confirmed', ['supports']],
  ['partially_confirmed', ['supports', 'extends']],
  ['contradicted', ['contradicts']],
]);

const at = ({ path, value }: Part, key: PropertyKey): Part => ({ path: [...path, key], value: field(value, key) });
const problem = ({ path }: Part, message: string): Problem => ({ path, message });
const textIn = ({ value }: Part) => (typeof value === 'string' ? value.trim() : undefined);
const pmidIn = (reference: Part) => pmidSchema.safeParse(at(reference, 'pmid').value).data;
const notReturned = (pmid: string) => `No look-up in this analysis returned PMID ${pmid}. Cite only what one did.`;

function itemsOf(parent: Part, key: string): Part[] {
  const list = at(parent, key);
  return Array.isArray(list.value) ? list.value.map((_, index) => at(list, index)) : [];
}

function checkReference(reference: Part, { articles }: ValidationContext): Problem[] {
  const pmid = pmidIn(reference);
  if (!pmid) return [];
  const article = articles.get(pmid);
  if (!article) return [problem(at(reference, 'pmid'), notReturned(pmid))];
  const concordance = at(reference, 'concordance');
  return article.retracted && ['supports', 'extends', 'contradicts'].includes(textIn(concordance) ?? '')
    ? [problem(concordance, `PMID ${pmid} was retracted, so it can only contextualize.`)]
    : [];
}

function checkNovelty(finding: Part, { searches }: ValidationContext): Problem[] {
  const part = at(finding, 'noveltyStatus');
  const status = textIn(part) ?? '';
  if (status === 'novel' && searches === 0)
    return [problem(part, 'No search of PubMed is on record, so nothing is known to be novel. Use unassessed.')];
  const needed = REQUIRED_CONCORDANCE.get(status);
  const given = itemsOf(finding, 'references').map((reference) => at(reference, 'concordance').value);
  return needed && !needed.some((concordance) => given.includes(concordance))
    ? [problem(part, `${status} needs a reference that ${needed.join(' or ')} the finding.`)]
    : [];
}

function checkConfidence(finding: Part, restsOn: readonly StepResult[]): Problem[] {
  const part = at(finding, 'confidence');
  const rank = (confidence: unknown) => (CONFIDENCES as readonly unknown[]).indexOf(confidence);
  return restsOn.flatMap((step) => {
    const ceiling = confidenceOf(step);
    return ceiling && rank(part.value) > rank(ceiling)
      ? problem(part, `The step ${step.id} has ${ceiling} confidence, and a finding that rests on it can have no more.`)
      : [];
  });
}

async function checkFinding(finding: Part, context: ValidationContext): Promise<Problem[]> {
  const problems: Problem[] = [];
  const stepId = textIn(at(finding, 'stepId'));
  const step = context.steps.find(({ id }) => id === stepId);
  if (stepId && !step) {
    const known = context.steps.map(({ id }) => id).join(', ') || 'none';
    problems.push(problem(at(finding, 'stepId'), `"${stepId}" is not a finished step. Those are: ${known}.`));
  }

  const citations = itemsOf(finding, 'evidence');
  if (!citations.length && step?.outputs.some(({ path }) => TABLE.test(path)))
    problems.push(problem(at(finding, 'evidence'), `Give at least one cell from the tables of ${step.id}.`));
  const restsOn = new Set([stepId]);
  for (const part of citations) {
    const citation = evidenceSchema.safeParse(part.value).data;
    const checked = citation && (await context.checkCitation(citation, stepId ?? ''));
    if (checked && 'evidence' in checked) restsOn.add(checked.evidence.stepId);
    else if (checked) problems.push(problem(checked.field ? at(part, checked.field) : part, checked.problem));
  }

  return [
    ...problems,
    ...checkConfidence(
      finding,
      context.steps.filter(({ id }) => restsOn.has(id)),
    ),
    ...checkNovelty(finding, context),
    ...itemsOf(finding, 'references').flatMap((reference) => checkReference(reference, context)),
  ];
}

function checkTitles(whole: Part): Problem[] {
  const parts = itemsOf(whole, 'findings').map((finding) => at(finding, 'title'));
  const titles = parts.map(textIn);
  const known = titles.filter((title) => title !== undefined);
  const repeated = parts.filter((part, index) => titles[index] && titles.indexOf(textIn(part)) < index);
  const unknown = itemsOf(whole, 'themes')
    .flatMap((theme) => itemsOf(theme, 'findings'))
    .filter((part) => textIn(part) !== undefined && !titles.includes(textIn(part)));
  const hint = (part: Part) => (known.length ? ` The nearest is "${nearest(textIn(part) ?? '', known)}".` : '');
  return [
    ...repeated.map((part) => problem(part, 'An earlier finding has this title.')),
    ...unknown.map((part) => problem(part, `No finding has this title.${hint(part)}`)),
  ];
}

function checkKeyReferences(whole: Part, { articles }: ValidationContext): Problem[] {
  const cited = itemsOf(whole, 'findings').flatMap((finding) => itemsOf(finding, 'references').map(pmidIn));
  const references = itemsOf(whole, 'keyReferences');
  const pmids = references.map(pmidIn);
  return references.flatMap((reference, index) => {
    const [pmid, part] = [pmids[index], at(reference, 'pmid')];
    if (!pmid) return [];
    if (pmids.indexOf(pmid) < index) return problem(part, 'It is listed twice.');
    return [
      ...(articles.has(pmid) ? [] : [problem(part, notReturned(pmid))]),
      ...(cited.includes(pmid) ? [] : [problem(part, `No finding cites PMID ${pmid}. Cite it under one, or drop it.`)]),
    ];
  });
}

/** Checks the PMIDs in prose, because a reader trusts them as much as those in a list. */
function checkProse(part: Part, context: ValidationContext): Problem[] {
  const { value, path } = part;
  if (typeof value === 'object' && value !== null && path.length < MAX_PROSE_DEPTH)
    return Object.keys(value).flatMap((key) => checkProse(at(part, key), context));
  if (typeof value !== 'string' || path.at(-1) === 'pmid') return [];
  return findPmids(value)
    .filter((pmid) => !context.articles.has(pmid))
    .map((pmid) => problem(part, notReturned(pmid)));
}

export async function problemsWith(submission: unknown, context: ValidationContext): Promise<Problem[]> {
  const whole = { path: [], value: submission };
  const findings = itemsOf(whole, 'findings');
  const problems: Problem[] = [];
  if (context.needsReview && findings.length)
    problems.push(problem(at(whole, 'findings'), 'Send literature_reviewer a brief about these first.'));
  for (const finding of findings) problems.push(...(await checkFinding(finding, context)));
  return [...problems, ...checkTitles(whole), ...checkKeyReferences(whole, context), ...checkProse(whole, context)];
}
