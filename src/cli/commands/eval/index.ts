// `longhaul eval`: its flags. The work is loaded only when it is run.
import { type Command, Help } from 'commander';
import { count, type Exit, notAFlag, numberLike, usd } from '../../flags.js';
import { ALLOW_EFFECTS, type EvalFlags } from './flags.js';
import { addGenerateCommand } from './generate.js';

const repeated = (value: string, earlier: string[] = []) => [...new Set([...earlier, notAFlag(value)])];

export function addEvalCommand(program: Command, exit: Exit): void {
  const group = program
    .command('eval')
    .description('measure and compare agents on a suite of cases')
    .usage('<suite> [options]');
  // A default subcommand, since flags of `eval` itself would be taken away from `eval generate`.
  const run = group
    .command('run', { isDefault: true, hidden: true })
    .argument('<suite>', 'a YAML, JSON or TypeScript file, a folder of cases, or a shipped suite: coding or folding')
    .option('--model <provider/id>', "in place of the suite's; repeat it to compare (env: LONGHAUL_MODEL)", repeated)
    .option('--profile <file>', "in place of the suite's; repeat it to compare", repeated)
    .option('--case <id>', 'only this case; * matches anything (repeatable)', repeated)
    .option('--repetitions <n>', 'attempts at each case by each variant', count('3'))
    .option('--concurrency <n>', 'attempts at once (default 4)', count('4'))
    .option('--max-cost <usd>', 'a cap in dollars on all attempts and judges', usd)
    .option('--max-attempt-cost <usd>', "each attempt's cap in dollars", usd)
    .option('--max-rounds <n>', "each attempt's cap in rounds", count('50'))
    .option('--max-tokens <n>', "each attempt's cap in tokens", count('5000000'))
    .option('--max-seconds <n>', "each attempt's cap in time", count('600'))
    .option(
      '--min-score <share>',
      "exit with 1 if any variant's quality is lower",
      numberLike(/^(0?\.\d+|0|1(\.0*)?)$/, '0.8'),
    )
    .option('--judge-model <provider/id>', 'for judges that name none', notAFlag)
    .option('--fresh', 'measure again what has been measured')
    .option('--keep', "keep the attempts' workspaces")
    .option('--workspaces <dir>', 'a folder for nothing but workspaces (default: eval in the state folder)', notAFlag)
    .option('--json', 'the leaderboard and every attempt as JSON on stdout')
    .option('--junit <file>', 'write JUnit XML', notAFlag)
    .option('--html <file>', 'write the leaderboard as a page', notAFlag)
    .option(...ALLOW_EFFECTS)
    .option('--proof', 'override --allow-effects and --allow-network')
    .option('--yes', 'approve every call that the profile does not deny, but for those with outside effects')
    .option('--allow-network', 'give agents and graders the network')
    .option('--no-sandbox', 'run agents and graders unconfined, where an agent can find its grader')
    .option('--settings <file>', "a file to use as the user's settings (env: LONGHAUL_SETTINGS)", notAFlag)
    .action(async (suite: string, flags: EvalFlags) => exit(await (await import('./action.js')).runEval(suite, flags)));
  addGenerateCommand(group, exit);
  group.configureHelp({
    visibleArguments: () => new Help().visibleArguments(run),
    visibleOptions: () => new Help().visibleOptions(run),
  });
}
