// `longhaul verify` and `longhaul rerun`. Only their flags are here: the work is loaded when one of them is run.
import type { Command } from 'commander';
import { type Exit, notAFlag } from '../../flags.js';

const DIR = 'a folder that `longhaul analyze` wrote';
const load = () => import('./verify-action.js');

export function addProvenanceCommands(program: Command, exit: Exit): void {
  program
    .command('verify')
    .description('name every file of an analysis that has changed, gone or been added')
    .argument('<dir>', DIR)
    .option('--json', 'the result as JSON')
    .action(async (dir, flags) => exit(await (await load()).verifyCommand(dir, flags)));

  program
    .command('rerun')
    .description("run an analysis's scripts again, with no model, and say which outputs come out the same")
    .argument('<dir>', DIR)
    .option('--out <dir>', 'a new folder to work in, and keep', notAFlag)
    .option('--env <folder>', 'a conda, venv or renv environment (default: the active one)', notAFlag)
    .option('--refs <dir>', 'the folder of references that the scripts read', notAFlag)
    .option('--no-sandbox', 'run the recorded commands unconfined; only for a folder that you trust')
    .option('--json', 'the result as JSON')
    .action(async (dir, flags) => exit(await (await load()).rerunCommand(dir, flags)));
}
