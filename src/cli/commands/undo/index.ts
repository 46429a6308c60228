// The flags of `longhaul undo`. Its code is loaded only when it runs.
import type { Command } from 'commander';
import type { Exit } from '../../flags.js';
import { runId } from '../history/index.js';

export function addUndoCommand(program: Command, exit: Exit): void {
  program
    .command('undo')
    .description('put files and git back as they were before the last turn; repeat it to go further back')
    .argument(
      '[id]',
      "a run's id, or the start of one; by default this folder's latest turn that changed anything",
      runId,
    )
    .option('--yes', 'do not ask first')
    .action(async (typed, flags) => exit(await (await import('./action.js')).undo(typed, flags)));
}
