import type { Command } from 'commander';
import type { Exit } from './flags.js';

export function addEvalCommand(_program: Command, _exit: Exit): void {}
