import type { Command } from 'commander';
import type { Exit } from './flags.js';

/** `parent` is `longhaul eval`. */
export function addGenerateCommand(_parent: Command, _exit: Exit): void {}
