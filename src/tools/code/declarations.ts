// Writes JSON Schema as TypeScript types, which take fewer tokens and are what a program is written against.
import { field, isRecord } from '../../core/index.js';

/** Schemas come from other people's servers. Past these limits a type is `unknown`, so references cannot blow it up. */
const MAX_DEPTH = 32;
const MAX_NODES = 5000;
/** The schema keywords that a caller needs but a type cannot express. They are written as comments. */
const COMMENTED_KEYWORDS = ['default', 'format', 'pattern', 'minimum', 'maximum', 'minItems', 'maxItems'];

/** `loose` text is a union or an intersection, and needs brackets inside another type. */
interface Type {
  text: string;
  loose?: boolean;
}

interface Walk {
  root: unknown;
  /** The schemas that are being written, outermost first. */
  open: unknown[];
  nodes: number;
}

const UNKNOWN: Type = { text: 'unknown' };
const NEVER: Type = { text: 'never' };

const bracketed = ({ text, loose }: Type) => (loose ? `(${text})` : text);
const asArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const toLiteral = (value: unknown) =>
  JSON.stringify(value).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
const propertyKey = (name: string) => (/^[A-Za-z_$][\w$]*$/.test(name) && name !== 'new' ? name : toLiteral(name));

function docComment(text: string): string {
  const line = text.replace(/\s+/g, ' ').replaceAll('*/', '*\\/').trim();
  return line && `/** ${line} */ `;
}

function combine(types: readonly Type[], operator: '|' | '&'): Type {
  const [neutral, absorbing] = operator === '|' ? [NEVER, UNKNOWN] : [UNKNOWN, NEVER];
  if (types.includes(absorbing)) return absorbing;
  const distinct = [...new Map(types.filter((type) => type !== neutral).map((type) => [type.text, type])).values()];
  if (distinct.length <= 1) return distinct[0] ?? neutral;
  return {
    text: distinct.map((type) => (operator === '&' ? bracketed(type) : type.text)).join(` ${operator} `),
    loose: true,
  };
}

function resolveReference(root: unknown, reference: string): unknown {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  const steps = reference.split('/').slice(1);
  return field(root, ...steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~')));
}

function schemaComment(schema: unknown): string {
  if (!isRecord(schema)) return '';
  const { description } = schema;
  const facts = COMMENTED_KEYWORDS.flatMap((name) => {
    // A pattern beside a format only spells the format out, at length.
    const isSaid = schema[name] === undefined || (name === 'pattern' && schema.format !== undefined);
    const isSafeBound = Math.abs(Number(schema[name])) === Number.MAX_SAFE_INTEGER;
    return isSaid || isSafeBound ? [] : `@${name} ${toLiteral(schema[name])}`;
  });
  return docComment([typeof description === 'string' ? description : '', ...facts].join(' '));
}

function objectType(schema: Record<string, unknown>, walk: Walk): Type {
  const { properties, additionalProperties: others } = schema;
  const required = new Set(asArray(schema.required));
  const members = Object.entries(isRecord(properties) ? properties : {}).map(
    ([name, inner]) =>
      `${schemaComment(inner)}${propertyKey(name)}${required.has(name) ? '' : '?'}: ${typeOf(inner, walk).text}`,
  );
  if (members.length === 0 && (others || (!properties && others !== false)))
    return { text: `Record<string, ${typeOf(others, walk).text}>` };
  // An index signature must admit every named member too.
  if (others) members.push('[key: string]: unknown');
  return { text: members.length ? `{ ${members.join('; ')} }` : '{}' };
}

function arrayType({ prefixItems, items, additionalItems }: Record<string, unknown>, walk: Walk): Type {
  const [fixed, rest] = Array.isArray(items) ? [items, additionalItems] : [asArray(prefixItems), items];
  const many = `${bracketed(typeOf(rest, walk))}[]`;
  if (fixed.length === 0) return { text: many };
  return { text: `[${[...fixed.map((item) => typeOf(item, walk).text), ...(rest ? [`...${many}`] : [])].join(', ')}]` };
}

function namedType(type: unknown, schema: Record<string, unknown>, walk: Walk): Type {
  if (type === 'object') return objectType(schema, walk);
  if (type === 'array') return arrayType(schema, walk);
  if (type === 'integer') return { text: 'number' };
  return type === 'string' || type === 'number' || type === 'boolean' || type === 'null' ? { text: type } : UNKNOWN;
}

function ownType(schema: Record<string, unknown>, walk: Walk): Type {
  const values = schema.const === undefined ? schema.enum : [schema.const];
  const implied = schema.properties ? 'object' : schema.items ? 'array' : undefined;
  const types = Array.isArray(values)
    ? values.map((value) => ({ text: toLiteral(value) }))
    : [schema.type ?? implied].flat().map((type) => namedType(type, schema, walk));
  return combine(types, '|');
}

function typeOf(schema: unknown, walk: Walk): Type {
  if (schema === false) return NEVER;
  const { open } = walk;
  if (!isRecord(schema) || open.includes(schema) || open.length >= MAX_DEPTH || ++walk.nodes > MAX_NODES)
    return UNKNOWN;
  open.push(schema);
  const each = (schemas: unknown) => asArray(schemas).map((inner) => typeOf(inner, walk));
  const parts = [
    ownType(schema, walk),
    typeof schema.$ref === 'string' ? typeOf(resolveReference(walk.root, schema.$ref), walk) : UNKNOWN,
    ...[schema.anyOf, schema.oneOf].filter(Array.isArray).map((choices) => combine(each(choices), '|')),
    ...each(schema.allOf),
  ];
  open.pop();
  return combine([combine(parts, '&'), schema.nullable === true ? { text: 'null' } : NEVER], '|');
}

/**
 * Writes a schema as a one-line type, with descriptions as comments. Whatever cannot be expressed, including recursion,
 * becomes `unknown`.
 */
export const typeOfSchema = (schema: unknown): string => typeOf(schema, { root: schema, open: [], nodes: 0 }).text;

interface Declared {
  name: string;
  description: string;
  apiDescription?: string;
  inputSchema: unknown;
  resultType?: string;
}

function declareMethod({ name, description, apiDescription, inputSchema, resultType = 'string' }: Declared): string {
  const optional = asArray(field(inputSchema, 'required')).length ? '' : '?';
  return `  ${docComment(apiDescription ?? description)}${propertyKey(name)}(args${optional}: ${typeOfSchema(inputSchema)}): Promise<${resultType}>;`;
}

export const declareApi = (tools: readonly Declared[]): string =>
  ['declare const api: {', ...tools.map(declareMethod), '};'].join('\n');
