// The tools with which agents direct each other. This file is loaded only when a profile names one of them.
import type { Tool } from '../../tools/index.js';
import { CONCLUDING_TOOLS } from './conclude.js';
import { CONTROL_TOOLS } from './control.js';
import { MESSAGE_TOOLS } from './messages.js';
import { OBSERVING_TOOLS } from './observe.js';
import { spawnWorker } from './spawn.js';

export const COORDINATION_TOOLS: readonly Tool[] = [
  spawnWorker,
  ...CONTROL_TOOLS,
  ...OBSERVING_TOOLS,
  ...MESSAGE_TOOLS,
  ...CONCLUDING_TOOLS,
];
