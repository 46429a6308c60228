import { z } from 'zod';
import { hashOf, nonBlankSchema } from '../../core/index.js';
import type { Team } from '../../workers/index.js';
import { createEdgeGate, type Edge, edgeId, type Traversal } from './graph-edges.js';
import {
  ANSWER_NOW,
  analysisTask,
  DELEGATE_MORE,
  delegationOffer,
  notDelegated,
  paragraphs,
  quoteAnswer,
} from './handover.prompt.js';
import { all, capSchema, endedBy, type Named, nameSchema, type Role, requireValid, type Sequence } from './parts.js';

export interface GraphOptions {
  key: string;
  task: string;
  /** The role that is given the task. */
  start: string;
  roles: Record<string, Role>;
  edges: readonly Edge[];
}

/** `last` is the last turn of the `start` role. */
export interface GraphResult extends Sequence<Named> {
  traversals: Traversal[];
}

const MAX_TRANSCRIPT_CHARS = 60_000;

const schema = z
  .strictObject({
    key: nonBlankSchema,
    task: nonBlankSchema,
    start: z.string(),
    roles: z.record(nameSchema, z.object({})),
    edges: z.array(
      z.strictObject({
        kind: z.enum(['delegation', 'analysis']),
        from: z.string(),
        to: z.string(),
        directive: nonBlankSchema,
        version: nonBlankSchema.optional(),
        maxTraversals: capSchema,
      }),
    ),
  })
  .superRefine(({ start, roles, edges }, context) => {
    const refuse = (message: string, ...path: PropertyKey[]) => context.addIssue({ code: 'custom', message, path });
    const requireRole = (name: string, ...path: PropertyKey[]) =>
      Object.hasOwn(roles, name) || refuse(`${name} is not among the roles`, ...path);
    requireRole(start, 'start');
    const seen = new Set<string>();
    for (const [at, edge] of edges.entries()) {
      for (const end of ['from', 'to'] as const) requireRole(edge[end], 'edges', at, end);
      if (seen.has(edgeId(edge))) refuse('repeats an earlier edge', 'edges', at);
      seen.add(edgeId(edge));
    }
  });

interface Graph extends GraphOptions {
  team: Team;
  grant: ReturnType<typeof createEdgeGate>;
}

/** Everything that resulted from giving one task to one role, in an order that does not depend on timing. */
interface Trail {
  results: Named[];
  traversals: Traversal[];
  /** The answers to pass back to the role that gave the task. */
  reports: string[];
}

const isUnfinished = ({ results }: Trail) => results.some((result) => endedBy(result) === 'unfinished');

const edgesFrom = ({ edges }: Graph, role: string, kind: Edge['kind']) =>
  edges.filter((edge) => edge.from === role && edge.kind === kind);

/** Crosses edges side by side, and adds what happened to `trail`. A crossing that its cap refused reports nothing. */
async function cross(
  graph: Graph,
  trail: Trail,
  after: string,
  crossings: readonly { edge: Edge; task: string }[],
): Promise<(string[] | undefined)[]> {
  const granted = [];
  for (const [at, { edge, task }] of crossings.entries()) {
    // The path is hashed so that keys do not grow with the depth of the graph.
    const key = `${graph.key}/${edge.to}-${hashOf(`${after}/${edge.kind}/${at}`, 12)}`;
    const grant = await graph.grant(edge, key);
    trail.traversals.push({ kind: edge.kind, from: edge.from, to: edge.to, key, version: grant?.version ?? null });
    granted.push(grant && { role: edge.to, key, task: paragraphs(grant.directive, task) });
  }
  const trails = await all(granted.map(async (next) => next && visit(graph, next.role, next.key, next.task)));
  for (const each of trails) {
    trail.results = trail.results.concat(each?.results ?? []);
    trail.traversals = trail.traversals.concat(each?.traversals ?? []);
  }
  return trails.map((each) => each?.reports);
}

/**
 * Lets the role delegate until it is ready to answer or its edges reach their caps. The role's own `output` and `check`
 * apply only to its final answer.
 */
async function work(graph: Graph, trail: Trail, role: string, key: string, task: string): Promise<Named> {
  const { team, roles } = graph;
  let turns = 0;
  let continues: string | undefined;
  const turn = async <Output>(settings: Role<Output>, text: string): Promise<Named<Output>> => {
    const result = { ...(await team.run({ ...settings, task: text, continues, key: `${key}/${turns++}` })), role };
    continues = result.conversation;
    trail.results.push(result);
    return result;
  };
  const own = roles[role] ?? {};
  const edges = edgesFrom(graph, role, 'delegation');
  if (!edges.length) return turn(own, task);

  const output = z.object({
    tasks: z.array(z.object({ role: z.enum(edges.map(({ to }) => to)), task: nonBlankSchema })),
  });
  const offer = await team.once(`${key}/offer`, () =>
    delegationOffer(edges.map((edge) => ({ ...edge, about: roles[edge.to]?.profile?.description }))),
  );
  for (let text = paragraphs(task, offer); ; ) {
    const decision = await turn({ ...own, check: undefined, output }, text);
    if (!decision.output) return decision;
    const crossings = decision.output.tasks.flatMap((wanted) =>
      edges.filter(({ to }) => to === wanted.role).map((edge) => ({ edge, task: wanted.task })),
    );
    const reports = await cross(graph, trail, decision.key, crossings);
    if (isUnfinished(trail)) return decision;
    const replies = crossings.flatMap((each, at) => reports[at] ?? notDelegated(each.edge.to, each.task)).join('\n\n');
    // Every further turn has used up a traversal, so the caps bound this loop.
    if (!reports.some(Boolean)) return turn(own, paragraphs(replies, ANSWER_NOW));
    text = paragraphs(replies, DELEGATE_MORE);
  }
}

async function visit(graph: Graph, role: string, key: string, task: string): Promise<Trail & { last: Named }> {
  const { team } = graph;
  const trail: Trail = { results: [], traversals: [], reports: [] };
  const last = await work(graph, trail, role, key, task);
  trail.reports.push(quoteAnswer(last, role));
  const edges = edgesFrom(graph, role, 'analysis');
  if (edges.length && !isUnfinished(trail)) {
    const read = () => team.transcript(last.conversation, MAX_TRANSCRIPT_CHARS);
    const shown = analysisTask(role, await team.once(`${key}/transcript`, read));
    const crossings = edges.map((edge) => ({ edge, task: shown }));
    for (const reports of await cross(graph, trail, key, crossings)) trail.reports.push(...(reports ?? []));
  }
  return { ...trail, last };
}

/** Runs fixed roles, which pass work only along the edges. */
export async function runGraph(team: Team, options: GraphOptions): Promise<GraphResult> {
  requireValid('runGraph', options, schema);
  const { key, start, task, edges } = options;
  const trail = await visit(
    { ...options, team, grant: createEdgeGate(team, key, edges) },
    start,
    `${key}/${start}`,
    task,
  );
  const { last, results, traversals } = trail;
  return { ended: isUnfinished(trail) ? 'unfinished' : endedBy(last), last, results, traversals };
}
