// Runs an observed command in a shell of its own, so that all that happens in the shell is that command's doing.
import { messageOf } from '../../core/index.js';
import type { Launch } from '../sandbox/sandbox.js';
import { Command, type Exit } from './command.js';
import { Shell } from './supervisor-client.js';

export interface Observation {
  /** A program that is run around the sandbox, where the command cannot reach it. */
  wrapper: Launch['argv'] | undefined;
  /**
   * This is called when no process of the command is left, before its end is reported. It may return a note to show.
   */
  end(outcome: { code: number | undefined; wrapped: boolean }): Promise<string | undefined>;
}

export type Observer = (line: string, cwd: string) => Promise<Observation>;

async function wrappedShell({ argv, env }: Launch, wrapper: Launch['argv']): Promise<Shell | undefined> {
  const shell = new Shell({ argv: [...wrapper, ...argv], env });
  return shell.ready.then(
    () => shell,
    () => undefined,
  );
}

/** `launch` must be known to work. If the wrapper keeps it from starting, the command runs without the wrapper. */
export async function startObserved(
  observer: Observer,
  launch: Launch,
  { id, line, cwd }: { id: string; line: string; cwd: string },
): Promise<Command> {
  const observation = await observer(line, cwd);
  const wrapped = observation.wrapper && (await wrappedShell(launch, observation.wrapper));
  const shell = wrapped ?? new Shell(launch);
  const inner = shell.start(id, line, cwd);
  const outer = new Command(() => void inner.stop('stopped'));
  inner.forwardTo(outer);

  const conclude = async (): Promise<Exit> => {
    await Promise.all([inner.ended, shell.ready.catch(() => {})]);
    await shell.close();
    const exit = inner.exit ?? { failure: 'did not end' };
    const note = await observation.end({ code: 'code' in exit ? exit.code : undefined, wrapped: Boolean(wrapped) });
    if (note) outer.note(note);
    return exit;
  };
  void conclude()
    .catch((error: unknown) => ({ failure: `ran, but could not be recorded: ${messageOf(error)}` }))
    .then((exit) => outer.finish(exit));
  return outer;
}
