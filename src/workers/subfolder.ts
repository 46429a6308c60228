// Sets up a worker in one folder of its team's directory. The worker has no more rights there than the team has.
import { join, relative, resolve } from 'node:path';
import { LonghaulError } from '../core/index.js';
import { deniedReadsOf, type Profile, type Rule, rulesOf, rulesToPermissions } from '../profile/index.js';
import { findRepository, isInside, openWorkspace, resolveFolder, type WorkspaceOptions } from '../workspace/index.js';
import type { Lead } from './inheritance.js';
import type { Assignment } from './team.js';

/** The permission patterns of these tools are not paths. */
const PATHLESS = ['execute_command', 'web_fetch'];

/**
 * Returns the folder's real path, relative to the team's directory. Throws unless the team itself may read the folder
 * or, for a shared workspace, write to it.
 */
export function resolveSubfolder(lead: Lead, { folder = '.', workspace: mode }: Assignment): string {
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
  const real = resolveFolder(resolve(root, folder));
  if (!isInside(root, real))
    throw new LonghaulError('not_held', `The folder ${folder} leads outside the team's. Choose one inside ${root}.`);
  return relative(root, mode === 'shared' ? files.writable(real) : files.readable(real));
}

/** The worker can still read the rest of the team's directory, but cannot change that or the repository. */
export function workspaceWithin(team: WorkspaceOptions, folder: string): WorkspaceOptions {
  const store = findRepository(team.root)?.store;
  const readOnly = [...(team.readOnly ?? []), team.root, ...(store ? [store] : [])];
  return { ...team, root: join(team.root, folder), readOnly };
}

/**
 * Rewrites the team's rules, which are relative to its own directory, so that they mean the same paths from `folder`.
 */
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
  return { ...defaults, permissions: rulesToPermissions(rulesOf(defaults).flatMap(moved)) };
}
