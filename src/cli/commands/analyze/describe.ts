// `longhaul describe`. The readers are loaded when it is run.
import type { Command } from 'commander';
import { codeOf, LonghaulError, messageOf, printable } from '../../../core/index.js';
import { EXIT, type Exit } from '../../flags.js';

const WIDTH_WITHOUT_TERMINAL = 120;

async function describe(path: string, { json }: { json?: boolean }): Promise<number> {
  const { describeData, profileText } = await import('../../../analysis/data/index.js');
  const profile = await describeData(path);
  const width = process.stdout.columns || WIDTH_WITHOUT_TERMINAL;
  const text = json ? JSON.stringify(profile, null, 2) : profileText(profile, width);
  const error = await new Promise((settle) => process.stdout.write(`${printable(text)}\n`, settle));
  if (!error || codeOf(error) === 'EPIPE') return EXIT.succeeded;
  throw new LonghaulError('cannot_write', `Cannot write the profile to stdout: ${messageOf(error)}`);
}

export function addDescribeCommand(program: Command, exit: Exit): void {
  program
    .command('describe')
    .description("profile a data file or folder, with no model: its tables' rows, columns and faults")
    .argument('<path>', 'a file or a folder')
    .option('--json', 'the whole profile, as JSON')
    .action(async (path, flags) => exit(await describe(path, flags)));
}
