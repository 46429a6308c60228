// What makes an agent a lead: the coordination tools in its profile, and what it has to hand down.
import { resolve } from 'node:path';
import type { ParentScope } from '../agent/index.js';
import { type Profile, skillsOf, subagentsOf } from '../profile/index.js';
import type { WorkspaceOptions } from '../workspace/index.js';
import type { Lead } from './inheritance.js';
import { AUTHORING_SKILL } from './workers.prompt.js';

/** What `team` grants. */
const LEAD_TOOLS = [
  'spawn_worker',
  'await_event',
  'observe_agent',
  'steer_agent',
  'cancel_worker',
  'read_journal',
  'apply_patch',
  'answer_question',
  'ask_parent',
  'submit_result',
  'stop',
];
export const COORDINATION_TOOL_NAMES = [...LEAD_TOOLS, 'report_finding'];

/** Profiles written for Tangle's agent runtime name the tools with this. */
const PREFIX = /^agent_runtime_coordination_/;
const SKILL = { kind: 'inline', name: 'authoring-profiles', content: AUTHORING_SKILL } as const;

export function withoutPrefix(profile: Profile): Profile {
  const renamed = <T>(map: Record<string, T>) =>
    Object.fromEntries(Object.entries(map).map(([name, value]) => [name.replace(PREFIX, ''), value]));
  const { tools, permissions } = profile;
  return {
    ...profile,
    ...(tools && { tools: renamed(tools) }),
    ...(permissions && { permissions: renamed(permissions) }),
  };
}

/** The profile as it is stored: one that can spawn carries its own copy of the skill, whatever a later release bundles. */
export function withCoordination(given: Profile, defaults: Profile, team = false): Profile {
  const profile = withoutPrefix(given);
  if (team) profile.tools = { ...Object.fromEntries(LEAD_TOOLS.map((name) => [name, true])), ...profile.tools };
  const spawns = profile.tools?.spawn_worker ?? withoutPrefix(defaults).tools?.spawn_worker;
  if (!spawns || skillsOf(profile).some(({ name }) => name === SKILL.name)) return profile;
  return { ...profile, resources: { ...profile.resources, skills: [...(profile.resources?.skills ?? []), SKILL] } };
}

/** A worker leads others only if its own profile says so. Hooks on calls follow it down, as its lead's MCP servers do. */
export function defaultsForWorkers(
  { tools = {}, subagents = {}, ...defaults }: Profile,
  { hooks, mcp }: Profile,
): Profile {
  const leading = [...COORDINATION_TOOL_NAMES, ...Object.keys(subagents)];
  const plain = Object.entries(tools).filter(([name]) => !leading.includes(name.replace(PREFIX, '')));
  return { ...defaults, tools: Object.fromEntries(plain), hooks: hooks && { ...hooks, turnEnd: undefined }, mcp };
}

export const withAbsolutePaths = (workspace: WorkspaceOptions): WorkspaceOptions => ({
  ...workspace,
  readOnly: workspace.readOnly?.map((path) => resolve(workspace.root, path)),
});

export function leadOf(
  agent: Pick<Lead, 'services' | 'conversation' | 'signal' | 'approve' | 'runScope' | 'slot'>,
  held: {
    profile: Profile;
    model: string;
    tools: ReadonlyMap<string, unknown>;
    workspace: WorkspaceOptions | undefined;
    workspaceReadOnly: boolean;
    readOnly?: boolean;
    allowCheckEdits?: boolean;
    denyExternalEffects?: boolean;
    local?: boolean;
  },
  parentScope: ParentScope | undefined,
): Lead {
  const { services } = agent;
  const { profile, model, workspaceReadOnly, readOnly = false } = held;
  const above = parentScope?.capabilities;
  const named = { ...above?.named, ...subagentsOf(profile) };
  const namedModels = Object.values(named).flatMap((each) => each.model?.default ?? []);
  const workspace = held.workspace && withAbsolutePaths(held.workspace);
  return {
    ...agent,
    servicesFor: ({ forked }) =>
      forked ? services : { ...services, defaults: defaultsForWorkers(services.defaults, profile) },
    depth: parentScope?.depth ?? 0,
    capabilities: {
      tools: new Set(held.tools.keys()),
      models: new Set([model, ...(above?.models ?? []), ...namedModels]),
      model,
      rules: [...(above?.rules ?? []), profile],
      named,
      workspace,
      workspaceReadOnly: workspaceReadOnly || (workspace?.readOnly?.includes(workspace.root) ?? false),
      readOnly: readOnly || (above?.readOnly ?? false),
      allowCheckEdits: held.allowCheckEdits || above?.allowCheckEdits,
      denyExternalEffects: held.denyExternalEffects || above?.denyExternalEffects,
      local: held.local || above?.local,
    },
  };
}
