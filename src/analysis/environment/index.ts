export {
  type Environment,
  environmentLine,
  type Language,
  summaryOf,
} from './environment.js';
export { findEnvironment, programOn } from './find.js';
export { installCommands, packagesTool, versionOf } from './packages.js';
export { reachOf, workspaceIn } from './workspace.js';
