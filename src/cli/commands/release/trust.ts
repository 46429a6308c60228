// A project's profile is trusted as it stands. Changed and untrusted, it would run with most of it left out.

import { dirname } from 'node:path';
import { canonical } from '../../../core/index.js';
import { type Activation, type Proposal, profileSaying } from '../../../improve/release/index.js';
import type { Journal } from '../../../journal/index.js';
import { hashOfProfile, type Profile } from '../../../profile/index.js';
import { folderOf, projectFoldersOf, realPathOf } from '../../../workspace/index.js';
import { partOf, profileFoldersOf, profileIn, profilesAt } from '../../settings/project.js';
import { decide, holdsInFull, standingOf, TO_TRUST, withheldNotice } from '../../settings/trust.js';
import { say } from '../../terminal/output.js';

/** All but how the agent is told to work, and by which model. */
const reachOf = (profile: Profile) => canonical({ ...profile, prompt: null, model: null, context: null });

/** Trust follows a reviewed change that leaves the agent's reach as it was. Any other is left to `longhaul trust`. */
export async function carryTrust(journal: Journal, proposal: Proposal, action: Activation['action']): Promise<void> {
  if (!proposal.profile) return;
  const { path, before, after } = proposal.profile;
  const own = proposal.targets.find((target) => realPathOf(target.path) === realPathOf(path));
  if (!own) return;
  const [was, now] = action === 'activate' ? [own.before, after] : [own.after, before];
  for (const folder of new Set([realPathOf(dirname(dirname(dirname(path)))), ...projectFoldersOf(folderOf('.'))])) {
    const named = profileFoldersOf(folder)
      .flatMap(profilesAt)
      .find((one) => realPathOf(one) === realPathOf(path));
    if (!named) continue;
    const part = await profileIn(folder, named);
    const standing = await standingOf(journal, part);
    if (holdsInFull(standing)) continue;
    const earlier = partOf(folder, part.name, part.files, await profileSaying(named, was?.text ?? ''));
    const follows =
      standing !== 'refused' &&
      holdsInFull(await standingOf(journal, earlier)) &&
      reachOf(earlier.profile) === reachOf(part.profile) &&
      (await hashOfProfile(part.profile)) === now;
    if (follows) await decide(journal, part, true);
    else say(`longhaul: ${withheldNotice(part, standing)} ${TO_TRUST}`);
  }
}
