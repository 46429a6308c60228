// A worker that works in one folder of its team's directory. It holds no more there than the team does.
import { join, relative, resolve } from 'node:path';
import { LonghaulError } from '../core/index.js';
import { deniedReadsOf, type Profile, permissionsOf, type Rule, rulesOf } from '../profile/index.js';
import { folderOf, isInside, openWorkspace, repositoryOf, type WorkspaceOptions } from '../workspace/index.js';
import type { Lead } from './inheritance.js';
import type { Assignment } from './team.js';

/** Their patterns are not paths. */
const PATHLESS = ['execute_command', 'web_fetch'];

/** The folder's real path from the team's directory. Throws unless the team itself may use it in that way. */
export function heldFolder(lead: Lead, { folder = '.', workspace: mode }: Assignment): string {
  const { services, conversation, capabilities } = lead;
  if (!capabilities.workspace)
    throw new LonghaulError('no_workspace', 'A worker can have a folder only if its team has.');
  if (mode === 'isolated')
    throw new LonghaulError(
      'invalid_request',
      'An isolated worker gets a copy of the whole directory. Give no folder.',
    );
  const { root, files } = openWorkspace(capabilities.workspace, {
    conversation: conversation.info.id,
    hidden: services.hidden,
    env: services.env,
    deniedReads: deniedReadsOf(lead.servicesFor({}).defaults),
  });
  const real = folderOf(resolve(root, folder));
  if (!isInside(root, real))
    throw new LonghaulError('not_held', `The folder ${folder} leads outside the team's. Choose one inside ${root}.`);
  return relative(root, mode === 'shared' ? files.writable(real) : files.readable(real));
}

/** The rest of the team's directory stays in sight, and neither it nor its repository can be changed. */
export function workspaceWithin(team: WorkspaceOptions, folder: string): WorkspaceOptions {
  const store = repositoryOf(team.root)?.store;
  const readOnly = [...(team.readOnly ?? []), team.root, ...(store ? [store] : [])];
  return { ...team, root: join(team.root, folder), readOnly };
}

/** The team's rules were written from its own directory, and must mean the same paths from `folder`. */
export function rulesWithin(defaults: Profile, folder: string): Profile {
  const up = relative(folder, '.');
  const moved = (rule: Rule): Rule[] => {
    const { tool, pattern, verdict } = rule;
    if (pattern === '*' || pattern.startsWith('~') || PATHLESS.includes(tool)) return [rule];
    const isAnchored = /\/./.test(pattern);
    const fromTeam = { ...rule, pattern: join(up, isAnchored ? '' : '**', pattern) };
    if (verdict !== 'allow') return [rule, fromTeam];
    return [isAnchored && !pattern.startsWith('/') ? fromTeam : rule];
  };
  return { ...defaults, permissions: permissionsOf(rulesOf(defaults).flatMap(moved)) };
}
