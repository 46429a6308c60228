// Chooses an agent's tools: the built-in and registered tools that its profile allows, its skills and its MCP servers'
// tools.
import { resolve } from 'node:path';
import type { ParentScope, Services } from '../agent/index.js';
import type { Conversation } from '../conversation/index.js';
import { byCodeUnit, LonghaulError, matchesWildcard } from '../core/index.js';
import { type JsonObject, type Sections, StoredValue } from '../journal/index.js';
import { ineffectiveRuleWarnings, type Profile, skillsOf, subagentsOf } from '../profile/index.js';
import {
  CONTEXT_TOOLS,
  isMcpToolName,
  OPTIONAL_TOOLS,
  SKILL_TOOL_NAMES,
  skillTools,
  type Tool,
  type Toolset,
  WORKSPACE_TOOLS,
} from '../tools/index.js';
import { ALWAYS_GRANTABLE, COORDINATION_TOOL_NAMES, loadCoordinationTools, subagentTool } from '../workers/index.js';
import { allToolNames } from './profile-tools.js';

export interface Toolbox {
  /** The tools that requests list, in order. */
  listed: Tool[];
  callable: Map<string, Tool>;
  sections: Sections;
  warnings: string[];
  mcp: JsonObject | undefined;
}

async function fixedTools(profile: Profile, own: readonly Tool[], hasWorkspace: boolean): Promise<Tool[]> {
  const coordinates = COORDINATION_TOOL_NAMES.some((name) => name in (profile.tools ?? {}));
  const optional = [...OPTIONAL_TOOLS, ...(coordinates ? await loadCoordinationTools() : [])];
  const subagents = Object.entries(subagentsOf(profile)).map(([name, each]) => subagentTool(name, each));
  const taken = subagents.find((tool) =>
    [...WORKSPACE_TOOLS, ...CONTEXT_TOOLS, ...optional, ...own].some(({ name }) => name === tool.name),
  );
  if (taken)
    throw new LonghaulError('invalid_profile', `The subagent ${taken.name} has the name of a tool. Rename it.`);
  const registered = [...own, ...subagents];
  const known = new Map(
    [...WORKSPACE_TOOLS, ...CONTEXT_TOOLS, ...optional, ...registered].map((tool) => [tool.name, tool]),
  );
  const granted = new Map(Object.entries(profile.tools ?? {}));
  const servers = Object.keys(profile.mcp ?? {});
  for (const [name, wanted] of granted) {
    const tool = known.get(name);
    if (
      SKILL_TOOL_NAMES.includes(name) ||
      isMcpToolName(name, servers) ||
      (name.includes('__') && (!wanted || name.includes('*')))
    )
      continue;
    if (!tool)
      throw new LonghaulError(
        'unknown_tool',
        `The profile names the tool "${name}", but there are only ${[...known.keys()].join(', ')}.`,
      );
    if (wanted && !hasWorkspace && WORKSPACE_TOOLS.includes(tool))
      throw new LonghaulError('no_workspace', `The profile grants ${name}, which needs a workspace. Give the run one.`);
  }
  if (granted.get('run_code') && !granted.has('search_api')) granted.set('search_api', true);
  const isDefault = (tool: Tool) => registered.includes(tool) || (hasWorkspace && !optional.includes(tool));
  return [...known.values()].filter((tool) => granted.get(tool.name) ?? isDefault(tool));
}

/**
 * Returns a test of whether the profile allows an MCP tool. If the profile does not name the tool, the matching pattern
 * with the most literal characters decides.
 */
function mcpToolFilter({ tools = {} }: Profile): (name: string) => boolean {
  const literalLength = (pattern: string) => pattern.replaceAll('*', '').length;
  const patterns = Object.keys(tools)
    .filter((name) => name.includes('__') && name.includes('*'))
    .sort((a, b) => literalLength(b) - literalLength(a) || byCodeUnit(a, b));
  return (name) => tools[name] ?? tools[patterns.find((pattern) => matchesWildcard(pattern, name)) ?? name] ?? true;
}

export async function openToolbox(
  services: Services,
  { info, state }: Conversation,
  profile: Profile,
  turn: { root: string | undefined; task: string; signal: AbortSignal; parentScope: ParentScope | undefined },
): Promise<Toolbox> {
  const { root, task, signal, parentScope } = turn;
  const leadHas = (name: string) => parentScope?.capabilities.tools?.has(name) ?? true;
  const wanted = (name: string) =>
    profile.tools?.[name] !== false && (leadHas(name) || ALWAYS_GRANTABLE.includes(name));
  const allowsMcpTool = mcpToolFilter(profile);
  // A subagent can do no more than the worker that calls it, so that worker's lead need not hold it.
  const fixed = (await fixedTools(profile, services.tools, root !== undefined)).filter(
    ({ name }) => wanted(name) || name in subagentsOf(profile),
  );
  const [skills, mcp] = await Promise.all([
    SKILL_TOOL_NAMES.every(wanted)
      ? skillTools({
          inline: skillsOf(profile),
          folders: (leadHas('load_skill') ? services.skillFolders : []).map((folder) => resolve(root ?? '.', folder)),
          held: state.setup?.tools.some(({ name }) => SKILL_TOOL_NAMES.includes(name)) ?? false,
          task,
        })
      : { tools: [] },
    services.mcp.loadTools(profile.mcp ?? {}, {
      root: parentScope?.runScope.root.folder ?? root,
      namespace: info.namespace,
      memo: state.setup?.mcp,
      storedValue: (name) => new StoredValue(services.journal, info.namespace, name),
      wanted: (name) => wanted(name) && allowsMcpTool(name),
      signal,
    }),
  ]);
  const sets: Toolset[] = [skills, mcp];
  const byName = (tools: Tool[]) =>
    new Map(tools.sort((a, b) => byCodeUnit(a.name, b.name)).map((tool) => [tool.name, tool]));
  const listed = [...byName([...sets.flatMap(({ tools }) => tools), ...fixed]).values()];
  return {
    listed,
    callable: byName([...sets.flatMap(({ unlisted = [] }) => unlisted), ...listed]),
    sections: Object.assign({}, ...sets.map(({ sections }) => sections)),
    warnings: [
      ...sets.flatMap(({ warnings = [] }) => warnings),
      ...(parentScope ? [] : ineffectiveRuleWarnings(profile, allToolNames([...services.tools, ...listed]))),
    ],
    mcp: mcp.memo,
  };
}
