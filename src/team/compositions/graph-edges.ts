// Decides which traversals an edge allows. A rerun gets the same decisions, in whatever order its branches arrive.

import { hashOf } from '../../core/index.js';
import type { Team } from '../../workers/index.js';

export interface Edge {
  /** A delegation lets `from` give tasks to `to`. An analysis shows `to` each finished transcript of `from`. */
  kind: 'delegation' | 'analysis';
  from: string;
  to: string;
  /** This text is put before every task that crosses the edge. */
  directive: string;
  /** The directive's version: by default, a hash of it. */
  version?: string;
  /** How often the edge may be crossed in the whole graph, counting all reruns. */
  maxTraversals: number;
}

export interface Traversal extends Pick<Edge, 'kind' | 'from' | 'to'> {
  /** The keys of the workers that the traversal started begin with this prefix. */
  key: string;
  /** The version of the directive that was sent. It is null if the edge was at its cap, so that nothing ran. */
  version: string | null;
}

type Grant = { directive: string; version: string };

export const edgeId = ({ kind, from, to }: Pick<Edge, 'kind' | 'from' | 'to'>): string => `${kind}/${from}/${to}`;

/**
 * An edge has `maxTraversals` permits, and the journal records which key holds each. Returns a function that claims a
 * permit for a key, and tells whether the key has one.
 */
function permitsFor(team: Team, graph: string, edge: Edge): (key: string) => Promise<boolean> {
  const holders = new Set<string>();
  let taken = 0;
  let queue = Promise.resolve(false);
  const claim = async (key: string) => {
    while (!holders.has(key) && taken < edge.maxTraversals)
      holders.add(await team.once(`${graph}/${edgeId(edge)}/${taken++}`, () => key));
    return holders.has(key);
  };
  return (key) => (queue = queue.then(() => claim(key)));
}

export function createEdgeGate(
  team: Team,
  graph: string,
  edges: readonly Edge[],
): (edge: Edge, key: string) => Promise<Grant | null> {
  const permits = new Map(edges.map((edge) => [edge, permitsFor(team, graph, edge)]));
  const claim = async (edge: Edge, key: string): Promise<Grant | null> => {
    const { directive, version = hashOf(directive, 12) } = edge;
    return (await permits.get(edge)?.(key)) ? { directive, version } : null;
  };
  // The answer is journalled too, so a new directive or cap applies only to traversals that are yet to come.
  return (edge, key) => team.once(`${key}/grant`, () => claim(edge, key));
}
