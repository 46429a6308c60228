import type { Command } from 'commander';
import type { Exit } from './flags.js';

export function addImproveCommand(_program: Command, _exit: Exit): void {}
