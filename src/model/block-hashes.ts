// Splits any vendor's request body into the hashed blocks that the prefix check compares.
import { field, hashOf, isRecord } from '../core/index.js';
import type { BlockPrint } from '../journal/index.js';

/** The fields that hold cache marks. Moving a mark does not change what is cached. */
const MARKS = ['cache_control', 'prompt_cache_breakpoint', 'cachePoint', 'providerOptions'];

/** The settings that vendors name as part of the cached prefix. */
const SETTINGS = [
  ['model'],
  ['tool_choice'],
  ['thinking'],
  ['output_config'],
  ['speed'],
  ['reasoning'],
  ['reasoning_effort'],
  ['parallel_tool_calls'],
  ['text'],
  ['generationConfig', 'thinkingConfig'],
  ['additionalModelRequestFields'],
];

/** Removes cache marks. A mark turns a string into a list of one text block, so that change is undone too. */
function withoutMarks(value: unknown): unknown {
  if (Array.isArray(value)) {
    const blocks = value.filter((block) => field(block, 'cachePoint') === undefined).map(withoutMarks);
    return blocks.length === 1 && typeof blocks[0] === 'string' ? blocks[0] : blocks;
  }
  if (!isRecord(value)) return value;
  if ((value.type === 'text' || value.type === 'input_text') && typeof value.text === 'string') return value.text;
  const copy = { ...value };
  for (const mark of MARKS) if (mark in copy) copy[mark] = undefined;
  for (const key of ['content', 'output']) if (key in copy) copy[key] = withoutMarks(copy[key]);
  return copy;
}

function splitBlocks(message: unknown): unknown[] {
  const clean = withoutMarks(message);
  if (!isRecord(clean)) return [clean];
  const { content, parts, ...rest } = clean;
  return [content ?? parts ?? null].flat().map((block, index) => (index === 0 ? [rest, block] : block));
}

const isSystem = (message: unknown) => ['system', 'developer'].includes(String(field(message, 'role')));

function hashBlock(where: string, value: unknown): BlockPrint {
  const json = JSON.stringify(value ?? null);
  return [where, hashOf(json, 12), json.length];
}

/**
 * Returns a function that hashes a request body's blocks, without their cache marks, in the order in which caches match
 * them. It remembers the last body's hashes, since nearly all of its messages are sent again.
 */
export function createBlockHasher(): (body: unknown) => BlockPrint[] {
  let known: { json: string; prints: BlockPrint[] }[] = [];
  return (body) => {
    const list = field(body, 'messages') ?? field(body, 'input') ?? field(body, 'contents') ?? field(body, 'prompt');
    const all: unknown[] = Array.isArray(list) ? list : [list];
    const opening = Math.max(
      0,
      all.findIndex((message) => !isSystem(message)),
    );
    const system = field(body, 'system') ?? field(body, 'instructions') ?? field(body, 'systemInstruction');
    known = all.slice(opening).map((message, index) => {
      const [json, before] = [JSON.stringify(message ?? null), known[index]];
      return before?.json === json
        ? before
        : { json, prints: splitBlocks(message).map((block) => hashBlock(`messages[${index}]`, block)) };
    });
    return [
      hashBlock('tools', withoutMarks(field(body, 'tools') ?? field(body, 'toolConfig'))),
      hashBlock('system', [withoutMarks(system), withoutMarks(all.slice(0, opening))]),
      hashBlock(
        'settings',
        SETTINGS.map((path) => field(body, ...path)),
      ),
      ...known.flatMap(({ prints }) => prints),
    ];
  };
}
