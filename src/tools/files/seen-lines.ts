// Tracks which lines of a file an agent has not seen. The journal stores the file's version and the unseen ranges as
// one string.
import { parseCallId } from '../../context/index.js';
import type { Workspace } from '../../workspace/index.js';
import { type CallContext, requireWorkspace } from '../tool.js';

type Range = [from: number, to: number];

export interface Seen {
  version: string;
  unseen: Range[];
}

export function seenLines(context: CallContext, realPath: string): Seen | undefined {
  const [version, ...ranges] = context.knownVersion(realPath)?.split(' ') ?? [];
  return version ? { version, unseen: ranges.map((range) => range.split('-').map(Number) as Range) } : undefined;
}

/** Encodes what has been seen as the `file` field of a tool's output. */
export const encodeSeen = (path: string, { version, unseen }: Seen): { path: string; version: string } => ({
  path,
  version: [version, ...unseen.map((range) => range.join('-'))].join(' '),
});

export const countUnseen = ({ unseen }: Seen): number => unseen.reduce((sum, [from, to]) => sum + to - from + 1, 0);

const without = (ranges: Range[], first: number, last: number): Range[] =>
  ranges
    .flatMap(([from, to]): Range[] => [
      [from, Math.min(to, first - 1)],
      [Math.max(from, last + 1), to],
    ])
    .filter(([from, to]) => from <= to);

/**
 * The reads of one reply run in parallel and cannot see each other's results in the journal, so they share them here.
 */
const latestReads = new WeakMap<Workspace, Map<string, Seen & { reply: string }>>();

/** Adds the lines that a read showed to those that were seen of the same version. */
export function afterRead(
  context: CallContext,
  realPath: string,
  { version, from, to, total }: { version: string; from: number; to: number; total: number },
): Seen {
  const workspace = requireWorkspace(context);
  const reads = latestReads.get(workspace) ?? new Map<string, Seen & { reply: string }>();
  const [call = ''] = context.id.split('/'); // a program's calls are numbered beneath its own
  const reply = `${context.conversation} ${context.forProgram ? call : parseCallId(call)?.seq}`;
  const other = reads.get(realPath);
  const [before] = [seenLines(context, realPath), other?.reply === reply ? other : undefined]
    .filter((seen): seen is Seen => seen?.version === version)
    .sort((a, b) => countUnseen(a) - countUnseen(b));
  const seen = { version, unseen: without(before?.unseen ?? [[1, total]], from, to) };
  latestReads.set(workspace, reads.set(realPath, { ...seen, reply }));
  return seen;
}

/** Returns the unseen ranges, shifted for an edit at `line` that made the file longer by `growth` lines. */
export const afterEdit = ({ unseen }: Seen, line: number, growth: number): Range[] =>
  unseen.map((range) => range.map((at) => (at > line ? Math.max(line, at + growth) : at)) as Range);
