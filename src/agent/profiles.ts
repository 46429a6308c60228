export { permissionsOf, rulesOf } from './permissions.js';
export type { Profile } from './profile.js';
export { readDataFile, readText } from './profile-file.js';
export { layered } from './profile-layers.js';
export {
  hashOfProfile,
  loadProfile,
  readProfile,
  type Snapshot,
  skillsOf,
  snapshotOfFile,
  subagentsOf,
} from './profile-resources.js';
export { profileFields, userSettingsFields } from './profile-schema.js';
export { requireKnownTools } from './profile-tools.js';
