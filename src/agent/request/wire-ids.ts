import { callsIn } from '../../context/index.js';
import type { State } from '../../conversation/index.js';
import type { ReplyPart } from '../../journal/index.js';

/** Some servers give calls no id, or number them from zero in each reply, and then refuse the duplicates. */
export function withUniqueWireIds(parts: readonly ReplyPart[], { context, seq }: State): ReplyPart[] {
  const taken = new Set(['', ...context.items.flatMap(callsIn).map(({ wireId }) => wireId)]);
  return parts.map((part, index) => {
    if (part.type !== 'call') return part;
    const wireId = taken.has(part.wireId) ? `call_${seq}_${index}` : part.wireId;
    taken.add(wireId);
    return { ...part, wireId };
  });
}
