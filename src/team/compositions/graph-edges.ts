// Decides which traversals an edge allows, in a way that holds whatever order a rerun's branches arrive in.

import { hashOf } from '../../core/index.js';
import type { Team } from '../../workers/index.js';

export interface Edge {
  /** A delegation lets `from` give tasks to `to`. An analysis shows `to` each finished transcript of `from`. */
  kind: 'delegation' | 'analysis';
  from: string;
  to: string;
  /** Opens every task that crosses the edge. */
  directive: string;
  /** The directive's version: by default, a hash of it. */
  version?: string;
  /** For the whole graph, across reruns. */
  maxTraversals: number;
}

export interface Traversal extends Pick<Edge, 'kind' | 'from' | 'to'> {
  /** The keys of the workers that it started begin with this. */
  key: string;
  /** Of the directive that was sent. Null if the edge was at its cap, so that nothing ran. */
  version: string | null;
}

type Grant = { directive: string; version: string };

export const idOf = ({ kind, from, to }: Pick<Edge, 'kind' | 'from' | 'to'>): string => `${kind}/${from}/${to}`;

/** An edge has `maxTraversals` journalled places. Returns the function that tells whether a key gets one. */
function placesOn(team: Team, graph: string, edge: Edge): (key: string) => Promise<boolean> {
  const holders = new Set<string>();
  let taken = 0;
  let queue = Promise.resolve(false);
  const claim = async (key: string) => {
    while (!holders.has(key) && taken < edge.maxTraversals)
      holders.add(await team.once(`${graph}/${idOf(edge)}/${taken++}`, () => key));
    return holders.has(key);
  };
  return (key) => (queue = queue.then(() => claim(key)));
}

export function gatekeeper(
  team: Team,
  graph: string,
  edges: readonly Edge[],
): (edge: Edge, key: string) => Promise<Grant | null> {
  const places = new Map(edges.map((edge) => [edge, placesOn(team, graph, edge)]));
  const claim = async (edge: Edge, key: string): Promise<Grant | null> => {
    const { directive, version = hashOf(directive, 12) } = edge;
    return (await places.get(edge)?.(key)) ? { directive, version } : null;
  };
  // The answer is journalled too, so a new directive or cap applies only to traversals that are yet to come.
  return (edge, key) => team.once(`${key}/grant`, () => claim(edge, key));
}
