// Rust keeps unit tests in the files that they test, so only those items of a file belong to the check.

/** Comments and literals come first, so that the brackets and attributes inside them are passed over. */
const TOKEN =
  /\/\/.*|\/\*[\s\S]*?\*\/|\bb?r(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^']{0,8}|[^'\\])'|#\[[^\]\n]*\]|[{}[\];]/g;
const TEST_ATTRIBUTE = /^#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest)\b)/;

interface TestItem {
  /** The item's keyword and name, such as `mod tests`. */
  name: string;
  start: number;
  end: number;
}

/** Finds each item that is marked as a test or as built only for tests, with all of its attributes. */
function findTestItems(source: string): TestItem[] {
  const items: TestItem[] = [];
  let attributes: { start: number; end: number } | undefined;
  let open: { start: number; depth: number } | undefined;
  let depth = 0;
  for (const { 0: token, index } of source.matchAll(TOKEN)) {
    const end = index + token.length;
    if (token.startsWith('#[') && !open) {
      const follows = attributes && !source.slice(attributes.end, index).trim();
      attributes = { start: follows && attributes ? attributes.start : index, end };
      if (TEST_ATTRIBUTE.test(token)) open = { start: attributes.start, depth };
    }
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    // The attribute was on a field or a variant, and the enclosing item has now ended.
    if (open && depth < open.depth) open = undefined;
    if (open?.depth !== depth || (token !== '}' && token !== ';')) continue;
    const text = source.slice(open.start, end);
    const name = /\b(mod|fn)\s+\w+/.exec(text)?.[0];
    if (name && !/\b(impl|trait)\b/.test(text.slice(0, text.indexOf(name))))
      items.push({ name, start: open.start, end });
    open = undefined;
  }
  return items;
}

export const holdsRustTests = (source: string): boolean => findTestItems(source).length > 0;

/** Returns `now` with each test item of `before` restored. New items stay. */
export function restoreRustTests(before: string, now: string): string {
  const earlier = new Map<string, string[]>();
  for (const { name, start, end } of findTestItems(before))
    earlier.set(name, [...(earlier.get(name) ?? []), before.slice(start, end)]);
  let [merged, at] = ['', 0];
  for (const { name, start, end } of findTestItems(now)) {
    merged += now.slice(at, start) + (earlier.get(name)?.shift() ?? now.slice(start, end));
    at = end;
  }
  return [merged + now.slice(at), ...[...earlier.values()].flat()].join('\n');
}
