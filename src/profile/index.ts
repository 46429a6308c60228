export { requireKnownTools } from '../runtime/profile-tools.js';
export { readDataFile, readText } from './load.js';
export { layered } from './merge.js';
export { permissionsOf, rulesOf } from './permissions/rules.js';
export type { Profile } from './profile.js';
export {
  hashOfProfile,
  loadProfile,
  readProfile,
  type Snapshot,
  skillsOf,
  snapshotOfFile,
  subagentsOf,
} from './resources.js';
export { profileFields, userSettingsFields } from './schema.js';
