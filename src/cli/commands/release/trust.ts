// Keeps a project's profile trusted after an activation or a restore. Trust covers exact content, so the changed
// profile would otherwise run with most of its fields left out.

import { dirname } from 'node:path';
import { canonicalJson } from '../../../core/index.js';
import { type Activation, type Proposal, snapshotWithText } from '../../../improve/release/index.js';
import type { Journal } from '../../../journal/index.js';
import { hashOfProfile, type Profile } from '../../../profile/index.js';
import { projectFoldersOf, realPathOf, resolveFolder } from '../../../workspace/index.js';
import { createProjectLayer, listProfiles, loadProjectProfile, profileFoldersOf } from '../../settings/project.js';
import { appliesInFull, HOW_TO_TRUST, readTrustStatus, recordTrust, withheldNotice } from '../../settings/trust.js';
import { say } from '../../terminal/output.js';

/** Serializes the fields that decide what the agent can do: all but its prompt, model and context settings. */
const serializePowers = (profile: Profile) => canonicalJson({ ...profile, prompt: null, model: null, context: null });

/** Trust carries over only if the reviewed change keeps the agent's powers. Any other needs `longhaul trust`. */
export async function carryTrust(journal: Journal, proposal: Proposal, action: Activation['action']): Promise<void> {
  if (!proposal.profile) return;
  const { path, before, after } = proposal.profile;
  const own = proposal.targets.find((target) => realPathOf(target.path) === realPathOf(path));
  if (!own) return;
  const [was, now] = action === 'activate' ? [own.before, after] : [own.after, before];
  for (const folder of new Set([
    realPathOf(dirname(dirname(dirname(path)))),
    ...projectFoldersOf(resolveFolder('.')),
  ])) {
    const named = profileFoldersOf(folder)
      .flatMap(listProfiles)
      .find((one) => realPathOf(one) === realPathOf(path));
    if (!named) continue;
    const layer = await loadProjectProfile(folder, named);
    const trustStatus = await readTrustStatus(journal, layer);
    if (appliesInFull(trustStatus)) continue;
    const earlier = createProjectLayer(folder, layer.name, layer.files, await snapshotWithText(named, was?.text ?? ''));
    const follows =
      trustStatus !== 'refused' &&
      appliesInFull(await readTrustStatus(journal, earlier)) &&
      serializePowers(earlier.profile) === serializePowers(layer.profile) &&
      (await hashOfProfile(layer.profile)) === now;
    if (follows) await recordTrust(journal, layer, true);
    else say(`longhaul: ${withheldNotice(layer, trustStatus)} ${HOW_TO_TRUST}`);
  }
}
