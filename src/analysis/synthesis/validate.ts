// Validates a submission against the steps, the files and the look-ups. It accepts any shape and checks the parts that
// it can read, so that these problems are reported together with the schema's.
import { field, nearest, type Problem } from '../../core/index.js';
import { type Article, pmidSchema } from '../literature/index.js';
import type { Pin } from './evidence.js';
import { pmidsIn } from './mentions.js';
import { confidenceOf, type StepResult } from './results.js';
import { CONFIDENCES, evidenceSchema } from './schema.js';

export interface Grounds {
  steps: readonly StepResult[];
  pin: Pin;
  /** The articles that look-ups returned, by PMID. */
  articles: ReadonlyMap<string, Article>;
  searches: number;
  /** True when the reviewer is available and has not yet been sent a brief. */
  briefOwed: boolean;
}

interface Part {
  path: PropertyKey[];
  value: unknown;
}

const TABLE = /\.(csv|tsv|xlsx|parquet|jsonl)(\.gz)?$/i;
const MAX_PROSE_DEPTH = 4;
const RESTS_ON = new Map([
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

function withReference(reference: Part, { articles }: Grounds): Problem[] {
  const pmid = pmidIn(reference);
  if (!pmid) return [];
  const article = articles.get(pmid);
  if (!article) return [problem(at(reference, 'pmid'), notReturned(pmid))];
  const concordance = at(reference, 'concordance');
  return article.retracted && ['supports', 'extends', 'contradicts'].includes(textIn(concordance) ?? '')
    ? [problem(concordance, `PMID ${pmid} was retracted, so it can only contextualize.`)]
    : [];
}

function withNovelty(finding: Part, { searches }: Grounds): Problem[] {
  const part = at(finding, 'noveltyStatus');
  const status = textIn(part) ?? '';
  if (status === 'novel' && searches === 0)
    return [problem(part, 'No search of PubMed is on record, so nothing is known to be novel. Use unassessed.')];
  const needed = RESTS_ON.get(status);
  const given = itemsOf(finding, 'references').map((reference) => at(reference, 'concordance').value);
  return needed && !needed.some((concordance) => given.includes(concordance))
    ? [problem(part, `${status} needs a reference that ${needed.join(' or ')} the finding.`)]
    : [];
}

function withConfidence(finding: Part, restsOn: readonly StepResult[]): Problem[] {
  const part = at(finding, 'confidence');
  const rank = (confidence: unknown) => (CONFIDENCES as readonly unknown[]).indexOf(confidence);
  return restsOn.flatMap((step) => {
    const ceiling = confidenceOf(step);
    return ceiling && rank(part.value) > rank(ceiling)
      ? problem(part, `The step ${step.id} has ${ceiling} confidence, and a finding that rests on it can have no more.`)
      : [];
  });
}

async function withFinding(finding: Part, grounds: Grounds): Promise<Problem[]> {
  const problems: Problem[] = [];
  const stepId = textIn(at(finding, 'stepId'));
  const step = grounds.steps.find(({ id }) => id === stepId);
  if (stepId && !step) {
    const known = grounds.steps.map(({ id }) => id).join(', ') || 'none';
    problems.push(problem(at(finding, 'stepId'), `"${stepId}" is not a finished step. Those are: ${known}.`));
  }

  const citations = itemsOf(finding, 'evidence');
  if (!citations.length && step?.outputs.some(({ path }) => TABLE.test(path)))
    problems.push(problem(at(finding, 'evidence'), `Give at least one cell from the tables of ${step.id}.`));
  const restsOn = new Set([stepId]);
  for (const part of citations) {
    const citation = evidenceSchema.safeParse(part.value).data;
    const pinned = citation && (await grounds.pin(citation, stepId ?? ''));
    if (pinned && 'evidence' in pinned) restsOn.add(pinned.evidence.stepId);
    else if (pinned) problems.push(problem(pinned.field ? at(part, pinned.field) : part, pinned.problem));
  }

  return [
    ...problems,
    ...withConfidence(
      finding,
      grounds.steps.filter(({ id }) => restsOn.has(id)),
    ),
    ...withNovelty(finding, grounds),
    ...itemsOf(finding, 'references').flatMap((reference) => withReference(reference, grounds)),
  ];
}

function withTitles(whole: Part): Problem[] {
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

function withKeyReferences(whole: Part, { articles }: Grounds): Problem[] {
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
function withProse(part: Part, grounds: Grounds): Problem[] {
  const { value, path } = part;
  if (typeof value === 'object' && value !== null && path.length < MAX_PROSE_DEPTH)
    return Object.keys(value).flatMap((key) => withProse(at(part, key), grounds));
  if (typeof value !== 'string' || path.at(-1) === 'pmid') return [];
  return pmidsIn(value)
    .filter((pmid) => !grounds.articles.has(pmid))
    .map((pmid) => problem(part, notReturned(pmid)));
}

export async function problemsWith(submission: unknown, grounds: Grounds): Promise<Problem[]> {
  const whole = { path: [], value: submission };
  const findings = itemsOf(whole, 'findings');
  const problems: Problem[] = [];
  if (grounds.briefOwed && findings.length)
    problems.push(problem(at(whole, 'findings'), 'Send literature_reviewer a brief about these first.'));
  for (const finding of findings) problems.push(...(await withFinding(finding, grounds)));
  return [...problems, ...withTitles(whole), ...withKeyReferences(whole, grounds), ...withProse(whole, grounds)];
}
