import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { flushTelemetry } from '../agent/index.js';
import { keysIn, LonghaulError, scrub } from '../core/index.js';
import { addAnalyzeCommands } from './analyze.js';
import { addChatCommand } from './chat/index.js';
import { addDescribeCommand } from './describe.js';
import { addEvalCommand } from './eval.js';
import { EXIT, type Exit, exitCodeOf } from './flags.js';
import { addHistoryCommands } from './history.js';
import { addImproveCommand } from './improve.js';
import { addKbCommands } from './kb.js';
import { say } from './output.js';
import { addReleaseCommands } from './release.js';
import { reportBadUsage } from './reporting.js';
import { addRunCommand } from './run.js';
import { addSetupCommands } from './setup-commands.js';
import { addUndoCommand } from './undo.js';
import { addProvenanceCommands } from './verify.js';
import { addWorkerCommand } from './worker.js';

/** The sections of `--help`, in order. */
const SECTIONS = {
  'Work with an agent:': [addChatCommand, addRunCommand, addUndoCommand],
  'Look back:': [addHistoryCommands],
  'Analyse data:': [addAnalyzeCommands, addDescribeCommand, addProvenanceCommands],
  'Measure and improve an agent:': [addEvalCommand, addImproveCommand, addReleaseCommands],
  'Set up:': [addSetupCommands, addKbCommands, addWorkerCommand],
};

const FIRST_STEPS = `
To begin, set a key such as ANTHROPIC_API_KEY, then:
  longhaul doctor
  longhaul run --check "npm test" --max-cost 2 "make the failing test pass"`;

function pointToHelp(command: Command, path: string): void {
  command.showHelpAfterError(`For the arguments and flags, see: ${path} --help`);
  // `eval SUITE` is a hidden subcommand, whose help is that of `eval`.
  const visible = command.createHelp().visibleCommands(command);
  for (const inner of command.commands) pointToHelp(inner, visible.includes(inner) ? `${path} ${inner.name()}` : path);
}

export function createProgram(exit: Exit): Command {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
    version: string;
  };
  const program = new Command('longhaul')
    .description('Runs language-model agents on long jobs.')
    .version(version)
    .exitOverride();
  for (const [heading, adders] of Object.entries(SECTIONS)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program, exit);
  }
  pointToHelp(program, 'longhaul');
  return program.helpCommand('help [command]', "a command's arguments and flags").addHelpText('after', FIRST_STEPS);
}

/** Returns the exit code. */
export async function main(argv: string[]): Promise<number> {
  let code = 0;
  const program = createProgram((given) => {
    code = given;
  });
  try {
    await program.parseAsync(argv);
    return code;
  } catch (error) {
    if (error instanceof LonghaulError) {
      say(`longhaul: ${scrub(error.message, keysIn(process.env))}`);
      return exitCodeOf(error);
    }
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return 0;
    await reportBadUsage(argv, error.message);
    return EXIT.usage;
  } finally {
    await flushTelemetry();
  }
}
