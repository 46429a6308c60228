// `longhaul analyze` and `longhaul ask`: their flags. The work is loaded only when one of them is run.
import type { Command } from 'commander';
import { borrowing, type Exit, notAFlag } from '../../flags.js';
import { reporting } from '../../reporting.js';
import type { AnalyzeFlags, AskFlags } from './flags.js';

function withSharedFlags(command: Command, more: Record<string, string>): Command {
  return borrowing(command, {
    '--model': 'anthropic, openai, google, openrouter, ollama or compatible (env: LONGHAUL_MODEL)',
    '--max-cost': 'a cap in dollars on all of it',
    '--max-rounds': 'a cap in rounds on all of it',
    '--max-tokens': 'a cap in tokens on all of it',
    '--no-sandbox': undefined,
    '--settings': undefined,
    ...more,
  })
    .option('--env <folder>', 'a conda, venv or renv environment (default: the active one)', notAFlag)
    .option('--report <file>', 'JSON, written on every exit', notAFlag)
    .option('--json', 'events as JSON Lines on stdout');
}

export function addAnalyzeCommands(program: Command, exit: Exit): void {
  const analyze = program
    .command('analyze')
    .description('from data and a question to a report whose numbers can be traced')
    .usage('DATA "question" --out DIR [options]\n       longhaul analyze --continue ["revision"] [options]')
    .argument('[words...]', 'a data file or folder, and the question; with --continue, a revision of the plan')
    .option('--out <dir>', 'the folder for the analysis; the same command again goes on where it stopped', notAFlag)
    .option('--plan <file>', 'your own plan, in JSON or YAML', notAFlag)
    .option('--refs <dir>', 'a folder of reference collections (env: LONGHAUL_REFS)', notAFlag)
    .option('--offline', 'no look-ups of literature or databases');
  withSharedFlags(analyze, {
    '--continue': "go on with the analysis in --out, or else with this folder's latest",
    '--yes': 'approve the plan, and every call that the settings do not deny',
    '--max-workers': 'how many steps may run at once (default 8)',
  }).action(async (words: string[], flags: AnalyzeFlags) =>
    exit(await reporting(flags, async (signal) => (await import('./action.js')).runAnalysis(words, flags, signal))),
  );

  const ask = program
    .command('ask')
    .description('a quick answer about data, from one agent that changes and keeps nothing')
    .argument('<data>', 'a file, or a folder of them')
    .argument('<question...>', 'what you want to know about it');
  withSharedFlags(ask, { '--yes': 'approve every call that the settings do not deny' }).action(
    async (data: string, words: string[], flags: AskFlags) =>
      exit(
        await reporting(flags, async (signal) =>
          (await import('./action.js')).runAsk(data, words.join(' '), flags, signal),
        ),
      ),
  );
}
