// The tools with which agents direct each other. Each is granted by name, and loaded only then.
import type { Tool } from '../../tools/index.js';
import { CONCLUDING_TOOLS } from './conclude.js';
import { DIRECTING_TOOLS } from './control.js';
import { TALKING_TOOLS } from './messages.js';
import { OBSERVING_TOOLS } from './observe.js';
import { spawnWorker } from './spawn.js';

export const COORDINATION_TOOLS: readonly Tool[] = [
  spawnWorker,
  ...DIRECTING_TOOLS,
  ...OBSERVING_TOOLS,
  ...TALKING_TOOLS,
  ...CONCLUDING_TOOLS,
];
