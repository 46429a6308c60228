import { type Env, homeFolder } from '../../core/index.js';
import { projectFoldersOf } from '../workspace.js';
import { PathPatterns } from './path-patterns.js';

/** The files and folders that the patterns name when they are read as they would be in `root`. */
export const deniedPathsIn = (root: string, patterns: readonly string[], env: Env): string[] =>
  new PathPatterns(projectFoldersOf(root), homeFolder(env)).find(patterns);
