// Takes back what a turn did to refs and their logs, and keeps what was done to them afterwards.
import { byCodeUnit, splitLines } from '../../core/index.js';
import { nameInStore, refNamedBy } from './git-layout.js';
import { type Change, type Item, type Items, isSame } from './items.js';
import { CHANGED_SINCE, type Plan } from './plan.js';

/** One git store, as it was before the turn and as the turn left it. */
export interface GitStoreHistory {
  path: string;
  before: Items;
  after: Items;
  changes: readonly Change[];
}

const SHORT_ID = 12;
const STASH = 'refs/stash';

/** Maps each ref's name to its line, plus the line that follows if the ref is an annotated tag. */
function parsePackedRefs(text = ''): Map<string, string> {
  return new Map([...text.matchAll(/^\w+ (.+)\n(\^.+\n)?/gm)].map(([lines, name = '']) => [name, lines]));
}

/**
 * A ref is a file of its own, or else a line among the packed refs, and `git gc` moves it from one to the other. So
 * refs are compared by the commit that they name. `heads` are the HEAD files of the store's worktrees.
 */
export async function revertRefs(plan: Plan, history: GitStoreHistory, heads: readonly string[]): Promise<void> {
  const { path: gitStore, before, after, changes } = history;
  const packedPath = `${gitStore}/packed-refs`;
  const packedItems = [before.get(packedPath), after.get(packedPath), await plan.now(packedPath)];
  const texts = await Promise.all(packedItems.map((item) => plan.readText(item)));
  const [was, became, packed] = [parsePackedRefs(texts[0]), parsePackedRefs(texts[1]), parsePackedRefs(texts[2])];
  const pathOf = (name: string) => `${gitStore}/${Buffer.from(name, 'latin1').toString()}`;
  const fileOf = (item: Item | undefined) => (item?.kind === 'folder' ? undefined : item);
  const valueOf = async (loose: Item | undefined, line: string | undefined) =>
    loose?.kind === 'link' ? loose.target : ((await plan.readText(loose))?.trim() ?? line?.split(' ')[0]);

  const newlyCheckedOut = new Set<string | undefined>();
  for (const head of heads) {
    const name = refNamedBy(await plan.readText(await plan.now(head)));
    if (name !== refNamedBy(await plan.readText(before.get(head)))) newlyCheckedOut.add(name);
  }
  const names = new Set([...was.keys(), ...became.keys()].filter((name) => was.get(name) !== became.get(name)));
  for (const { path } of changes)
    if (path !== packedPath) names.add(Buffer.from(nameInStore(gitStore, path)).toString('latin1'));

  for (const name of names) {
    const path = pathOf(name);
    const [first, second, now] = [before.get(path), after.get(path), await plan.now(path)].map(fileOf);
    const [old, turns] = [await valueOf(first, was.get(name)), await valueOf(second, became.get(name))];
    const current = await valueOf(now, packed.get(name));
    // An undo that was killed may have restored the packed ref but not yet the loose one.
    const isHalfUndone = isSame(now, second) && packed.get(name) === was.get(name) && now === undefined;
    if (current !== turns && current !== old && !isHalfUndone) {
      // The stash consists of the lines of its log, which `revertLog` merges.
      if (old !== turns && name !== STASH)
        plan.leave(path, `${CHANGED_SINCE}${old ? `; it was at ${old.slice(0, SHORT_ID)}` : ''}`);
    } else if (!old && current && newlyCheckedOut.has(name)) plan.leave(path, 'it has been checked out since the turn');
    else {
      if (first || now) await plan.set(path, first);
      const line = was.get(name);
      if (line) packed.set(name, line);
      else packed.delete(name);
    }
  }

  const holds = (other: Map<string, string>) =>
    other.size === packed.size && [...other].every(([name, line]) => packed.get(name) === line);
  if (holds(was)) return plan.set(packedPath, packedItems[0]);
  if (holds(parsePackedRefs(texts[2]))) return;
  const lines = [...packed].sort(([a], [b]) => byCodeUnit(a, b)).map(([, line]) => line);
  await plan.setContent(packedPath, Buffer.from(lines.join(''), 'latin1'), packedItems[2] ?? packedItems[0]);
}

/** A log that has changed since the turn gets back the lines that the turn removed. */
export async function revertLog(plan: Plan, gitStore: string, { path, before, after, late }: Change): Promise<void> {
  const ref = path.replace(`${gitStore}/logs/`, `${gitStore}/`);
  const now = await plan.now(path);
  const isUntouched = !late && !plan.left.has(ref) && isSame(now, after);
  if (isUntouched || isSame(now, before)) return plan.set(path, before);
  const isStash = nameInStore(gitStore, ref) === STASH;
  if (now?.kind !== 'file' && !isStash) return;

  // A line starts with the commit of the line before it, which git rewrites when that one is dropped.
  const entriesOf = async (item: Item | undefined) =>
    new Set(splitLines((await plan.readText(item)) ?? '').map((line) => line.slice(line.indexOf(' ') + 1)));
  const [old, turns, current] = [
    await entriesOf(before),
    await entriesOf(late ? undefined : after),
    await entriesOf(now),
  ];
  const entries = [...new Set([...[...old].filter((entry) => current.has(entry) || !turns.has(entry)), ...current])];
  const commits = entries.map((entry) => entry.slice(0, entry.indexOf(' ')));
  if (entries.length > current.size) {
    const lines = entries.map((entry, index) => `${commits[index - 1] ?? commits[0]?.replace(/./g, '0')} ${entry}`);
    await plan.setContent(path, Buffer.from(lines.join(''), 'latin1'), now ?? before);
  }
  if (isStash && commits.length) await plan.setContent(ref, Buffer.from(`${commits.at(-1)}\n`), await plan.now(ref));
}
