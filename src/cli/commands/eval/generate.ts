// `longhaul eval generate`: its flags. The work is loaded only when it is run.
import type { Command } from 'commander';
import { borrowing, type Exit, notAFlag, numberLike } from '../../flags.js';
import { ALLOW_EFFECTS, type GenerateFlags } from './flags.js';

/** `parent` is `longhaul eval`. */
export function addGenerateCommand(parent: Command, exit: Exit): void {
  const command = parent
    .command('generate')
    .description('have an agent author a case about a package or a commit, and certify it in the sandbox')
    .argument('<target>', 'NAME@1.2.3 on npm, NAME==1.2.3 on PyPI, or REPOSITORY#COMMIT with all 40 digits')
    .option('--out <dir>', "the suite's folder, to which the case is added", notAFlag, 'evals')
    .option('--name <id>', "the case's name (default: from the target)", notAFlag)
    .option('--about <text>', 'what the case should test', notAFlag)
    .option('--drafts <n>', 'how many the author may hand in (default 4)', numberLike(/^[1-9]\d?$/, '4'))
    .option(
      '--baseline-model <provider/id>',
      "the model that must fail without tools (default: the author's)",
      notAFlag,
    );
  borrowing(command, {
    '--model': "the author's (env: LONGHAUL_MODEL)",
    '--max-cost': 'a cap in dollars on all runs together',
    '--settings': undefined,
  })
    .option(...ALLOW_EFFECTS)
    .option('--json', 'the result as JSON')
    .action(async (target: string, flags: GenerateFlags) =>
      exit(await (await import('./generate-action.js')).runGenerate(target, flags)),
    );
}
