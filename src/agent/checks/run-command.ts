// Runs a check that is a command.
import { untilAborted } from '../../core/index.js';
import { reportOn } from '../../tools/index.js';
import type { Workspace } from '../../workspace/index.js';
import { askFor } from '../calls/approval.js';
import { checkToRun, scrubOutput } from '../secrets/secrets.js';
import type { Turn } from '../turn.js';

const CHECK_TIMEOUT_SECS = 3600;

/** The shell's codes for a program that is not executable, is missing, or was killed outright. */
const COULD_NOT_RUN = [126, 127, 137];

export interface Judgement {
  passed: boolean;
  feedback?: string;
  /** The command could not be run, which says nothing of the work. */
  broken?: boolean;
}

/** It gets a sandbox of its own, so that nothing the agent left running can answer for it. */
export async function runCommandCheck(
  turn: Turn,
  workspace: Workspace,
  line: string,
  preamble = '',
): Promise<Judgement> {
  const commands = workspace.commands.apart();
  try {
    const reach = await turn.sandboxGate.reachFor(commands, line, undefined, askFor(turn, 'check'));
    const command = await commands.start('check', preamble + checkToRun(turn, line), workspace.root, reach);
    void command.stopAfter(CHECK_TIMEOUT_SECS, turn.services.clock);
    await untilAborted(command.ended, turn.signal);
    if (command.exit && 'failure' in command.exit) throw new Error(`It ${command.exit.failure}.`);
    const { text, isError } = reportOn('check', command, line);
    const broken = !command.stoppedBecause && COULD_NOT_RUN.includes(command.exit?.code ?? 0);
    return {
      passed: !isError && !turn.signal.aborted,
      feedback: `$ ${line}\n${await scrubOutput(turn, text)}`,
      broken,
    };
  } finally {
    await commands.close();
  }
}
