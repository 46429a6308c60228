// Finds the tool declarations that answer a `search_api` query.
import { plural } from '../../core/index.js';
import { bestMatches } from '../best-matches.js';
import type { Tool } from '../tool.js';
import { declareApi } from './declarations.js';

const MAX_DECLARED_CHARS = 8000;
const MAX_FOUND = 8;
const MAX_NAMED = 200;

/** Returns the tools that the query names and, if it has other words too, the best matches for the query. */
function matching(tools: readonly Tool[], query: string): Tool[] {
  const words = new Set(query.split(/[^\w-]+/));
  const named = tools.filter(({ name }) => words.has(name));
  if (named.length && named.length >= query.trim().split(/[\s,]+/).length) return named;
  return [...new Set([...named, ...bestMatches(tools, query).slice(0, MAX_FOUND)])];
}

/** Declares as many of the matches as fit, and names the other tools. */
export function searchApi(tools: readonly Tool[], query: string): string {
  const declared: Tool[] = [];
  let chars = 0;
  for (const tool of query.trim() ? matching(tools, query) : tools) {
    chars += declareApi([tool]).length;
    if (declared.length && chars > MAX_DECLARED_CHARS) break;
    declared.push(tool);
  }
  const others = tools.filter((tool) => !declared.includes(tool)).map(({ name }) => name);
  const unnamed = others.length > MAX_NAMED ? ` and ${plural(others.length - MAX_NAMED, 'other')}` : '';
  const rest = others.length ? `\n// Also in api: ${others.slice(0, MAX_NAMED).join(', ')}${unnamed}` : '';
  return declareApi(declared) + rest;
}
