// Reads the replies of NCBI's E-utilities.
import type { Article } from './record.js';
import { all, type Element, elementsIn, parseXml, textAt, textOf } from './xml.js';

const RETRACTED = 'Retracted Publication';

async function parseReply(body: string, name: string): Promise<Element> {
  const root = await parseXml(body, name);
  // An ERROR beside records concerns one id. An ERROR with no records concerns the whole request.
  const hasRecords = elementsIn(root).some((child) => ['DocSum', 'PubmedArticle'].includes(child.name));
  const [error] = all(root, 'ERROR');
  if (error && !hasRecords) throw new Error(`ERROR: ${textOf(error)}`);
  return root;
}

const yearIn = (date: string) => /\d{4}/.exec(date)?.[0] ?? '';
const byline = ([first = '', ...others]: string[]) => (others.length ? `${first} et al.` : first);
const withAttribute = (elements: Element[], name: string, ...values: string[]) =>
  elements.find(({ attributes }) => values.includes(attributes[name] ?? ''));

export async function readSearch(body: string): Promise<{ hits: number; pmids: string[]; ignored: string[] }> {
  const root = await parseReply(body, 'eSearchResult');
  const count = textAt(root, 'Count');
  if (!/^\d+$/.test(count)) throw new Error('a reply with no count');
  const ignored = ['ErrorList/PhraseNotFound', 'ErrorList/FieldNotFound', 'WarningList/QuotedPhraseNotFound'];
  return {
    hits: Number(count),
    pmids: all(root, 'IdList/Id').map(textOf),
    ignored: ignored.flatMap((path) => all(root, path)).map(textOf),
  };
}

export async function readSummaries(body: string): Promise<Article[]> {
  return all(await parseReply(body, 'eSummaryResult'), 'DocSum').map((summary) => {
    const item = (name: string) => withAttribute(all(summary, 'Item'), 'Name', name);
    const list = (name: string) => [item(name) ?? []].flat().flatMap(elementsIn);
    return {
      pmid: textAt(summary, 'Id'),
      // In a summary, the title's markup arrives escaped, so it is still in the text.
      title: textOf(item('Title')).replace(/<\/?(i|b|u|sub|sup)>/g, ''),
      authors: byline(list('AuthorList').map(textOf)),
      journal: textOf(item('Source')),
      year: yearIn(textOf(item('PubDate'))),
      doi: textOf(item('DOI')) || undefined,
      pmcid: textOf(withAttribute(list('ArticleIds'), 'Name', 'pmc')) || undefined,
      retracted: list('PubTypeList').map(textOf).includes(RETRACTED) || undefined,
    };
  });
}

export interface Details {
  article: Article;
  types: string[];
  abstract: string;
}

/** Reads an article or a chapter of a book such as GeneReviews, which has the same fields at other paths. */
function parseDetails(entry: Element): Details {
  const either = (inArticle: string, inBook = inArticle) => [
    ...all(entry, `MedlineCitation/Article/${inArticle}`),
    ...all(entry, `BookDocument/${inBook}`),
  ];
  const ids = all(entry, 'PubmedData/ArticleIdList/ArticleId');
  const types = either('PublicationTypeList/PublicationType', 'PublicationType').map(textOf);
  const nameOf = (author: Element) =>
    textAt(author, 'CollectiveName') || `${textAt(author, 'LastName')} ${textAt(author, 'Initials')}`.trim();
  const journal = textOf(either('Journal/ISOAbbreviation', 'Book/BookTitle')[0] ?? either('Journal/Title')[0]);
  return {
    article: {
      pmid: textAt(entry, 'MedlineCitation/PMID') || textAt(entry, 'BookDocument/PMID'),
      title: textOf(either('ArticleTitle')[0]) || journal,
      authors: byline(either('AuthorList/Author').map(nameOf)),
      journal,
      year: yearIn(textOf(either('Journal/JournalIssue/PubDate', 'Book/PubDate')[0])),
      doi: textOf(withAttribute(ids, 'IdType', 'doi')) || undefined,
      pmcid: textOf(withAttribute(ids, 'IdType', 'pmc')) || undefined,
      retracted: types.includes(RETRACTED) || undefined,
    },
    types: types.filter((type) => !/^(Journal Article|Research Support|Retracted Publication)/.test(type)),
    abstract: either('Abstract/AbstractText')
      .map((part) => (part.attributes.Label ? `${part.attributes.Label}: ` : '') + textOf(part))
      .join(' '),
  };
}

export async function readDetails(body: string): Promise<Details[]> {
  const root = await parseReply(body, 'PubmedArticleSet');
  return [...all(root, 'PubmedArticle'), ...all(root, 'PubmedBookArticle')].map(parseDetails);
}

export interface Section {
  title: string;
  text: string;
}

/** Tables and figures are left out: as running text they are long, and mean little. */
function extractProse(element: Element): string[] {
  const isFloat = (child: Element | string) => typeof child !== 'string' && ['fig', 'table-wrap'].includes(child.name);
  if (isFloat(element)) return [];
  if (element.name === 'title') return [`## ${textOf(element)}`];
  if (element.name === 'p')
    return [textOf({ ...element, children: element.children.filter((child) => !isFloat(child)) })];
  return elementsIn(element).flatMap(extractProse);
}

/** Returns no sections when the publisher withholds the text. */
export async function readFullText(body: string): Promise<Section[]> {
  const root = await parseReply(body, 'pmc-articleset');
  return all(root, 'article/body')
    .flatMap(elementsIn)
    .map((part) => ({ title: part.name === 'sec' ? textAt(part, 'title') : '', text: extractProse(part).join('\n') }))
    .filter(({ text }) => text);
}
