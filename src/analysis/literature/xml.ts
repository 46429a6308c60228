// Parses XML and keeps the order of its nodes, because titles and paragraphs have markup inside them.
import { field } from '../../core/index.js';

export interface Element {
  name: string;
  attributes: Record<string, string | undefined>;
  children: (Element | string)[];
}

function toNode(raw: Record<string, unknown>): Element | string {
  const name = Object.keys(raw).find((key) => key !== ':@') ?? '';
  if (name === '#text') return String(raw[name]);
  const children = (raw[name] as Record<string, unknown>[]).map(toNode);
  return { name, attributes: (field(raw, ':@') ?? {}) as Element['attributes'], children };
}

export const elementsIn = ({ children }: Element): Element[] => children.filter((child) => typeof child !== 'string');

/** Returns the elements at a path such as `Article/Journal/Title`. */
export const all = (from: Element, path: string): Element[] =>
  path.split('/').reduce((level, name) => level.flatMap(elementsIn).filter((child) => child.name === name), [from]);

/** A superscript gets a caret, or 10<sup>5</sup> would read as 105. */
const rawText = (node: Element | string): string =>
  typeof node === 'string' ? node : (node.name === 'sup' ? '^' : '') + node.children.map(rawText).join('');

export const textOf = (element: Element | undefined): string =>
  element ? rawText(element).replace(/\s+/g, ' ').trim() : '';

export const textAt = (from: Element, path: string): string => textOf(all(from, path)[0]);

/** Throws unless `body` is a complete document with the given root element. */
export async function parseXml(body: string, root: string): Promise<Element> {
  const { XMLParser } = await import('fast-xml-parser');
  const parser = new XMLParser({
    preserveOrder: true,
    ignoreAttributes: false,
    attributeNamePrefix: '',
    ignorePiTags: true,
    parseTagValue: false,
    trimValues: false,
    htmlEntities: true,
  });
  const isWhole = new RegExp(`(</${root}>|<${root}\\s*/>)$`).test(body.trimEnd().slice(-100));
  const children = isWhole ? (parser.parse(body) as Record<string, unknown>[]).map(toNode) : [];
  const [found] = all({ name: '', attributes: {}, children }, root);
  if (!found) throw new Error(`an unexpected reply: ${body}`);
  return found;
}
