// Runs a check that is a command.
import { runCheckScript } from '../../tools/index.js';
import type { Workspace } from '../../workspace/index.js';
import { askFor } from '../calls/approval.js';
import { checkToRun, scrubOutput } from '../secrets/secrets.js';
import type { Turn } from '../turn.js';

/** The shell's codes for a program that is not executable, is missing, or was killed outright. */
const COULD_NOT_RUN = [126, 127, 137];

export interface Judgement {
  passed: boolean;
  feedback?: string;
  /** Whether the command could not run at all, which says nothing about the work. */
  broken?: boolean;
}

/** The check gets a sandbox of its own, so that no process which the agent left running can make it pass. */
export async function runCommandCheck(
  turn: Turn,
  workspace: Workspace,
  line: string,
  preamble = '',
): Promise<Judgement> {
  const { signal, services } = turn;
  const commands = workspace.commands.apart();
  try {
    const reach = await turn.sandboxGate.authorise(commands, line, undefined, askFor(turn, 'check'));
    const settings = { cwd: workspace.root, reach, clock: services.clock, signal };
    const { command, passed, text } = await runCheckScript(commands, preamble + checkToRun(turn, line), settings);
    if (signal.aborted) return { passed: false };
    if (command.exit && 'failure' in command.exit) throw new Error(`It ${command.exit.failure}.`);
    const broken = !command.stoppedBecause && COULD_NOT_RUN.includes(command.exit?.code ?? 0);
    return { passed, feedback: `$ ${line}\n${await scrubOutput(turn, text)}`, broken };
  } finally {
    await commands.close();
  }
}
