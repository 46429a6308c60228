// From flags and settings to a runtime.
import { join } from 'node:path';
import type { RunRequest } from '../../agent/index.js';
import { stateFolder } from '../../core/index.js';
import { type Journal, journalAt } from '../../journal/index.js';
import { createRuntime, type Runtime, type RuntimeOptions } from '../../runtime/index.js';
import { folderOf } from '../../workspace/index.js';
import { type AgentFlags, termsOf } from '../flags.js';
import { say } from '../terminal/output.js';
import type { ProjectPart } from './project.js';
import { loadSettings, type Settings } from './settings.js';
import { askToTrust, decide, holdsInFull, standingOf, TO_TRUST, withheldNotice } from './trust.js';

export const openJournal = (): Journal =>
  journalAt(process.env.LONGHAUL_DATABASE_URL || join(stateFolder(process.env), 'journal.db'), process.env);

export interface Opened {
  runtime: Runtime;
  /** Closes the runtime and then the journal. */
  close: () => Promise<void>;
  /** What the runtime was made with. */
  options: RuntimeOptions & { journal: Journal; memory: string };
  /** The user's files that the settings came from. */
  settingsFiles: string[];
  /** The variables that the settings pass to commands though they hold secrets. */
  passEnv: string[];
  /** What the flags say of each turn. */
  request: Pick<RunRequest, 'profile' | 'model' | 'workspace' | 'budget' | 'check' | 'team'>;
}

/** `--yes` asks no questions, and so trusts nothing. */
async function admit(journal: Journal, part: ProjectPart, flags: AgentFlags): Promise<boolean> {
  const standing = await standingOf(journal, part);
  if (holdsInFull(standing)) return true;
  const canAsk = !flags.yes && process.stdin.isTTY && !process.stdin.readableEnded && process.stderr.isTTY;
  const answer = canAsk && standing !== 'refused' ? await askToTrust(part, standing) : undefined;
  if (answer !== undefined) await decide(journal, part, answer);
  if (!answer) say(`longhaul: ${withheldNotice(part, standing)} ${TO_TRUST}`);
  return answer === true;
}

export function requestOf(flags: AgentFlags, { profile, readOnly, passEnv }: Settings): Opened['request'] {
  return {
    profile,
    // A variable left in the shell must not move a conversation off its model, and so off its cache.
    model: flags.model || (flags.continue || flags.resume ? undefined : process.env.LONGHAUL_MODEL) || undefined,
    workspace: {
      root: '.',
      readOnly: [...(flags.readOnly ?? []), ...readOnly],
      allowNetwork: flags.allowNetwork,
      sandbox: flags.sandbox,
      passEnv,
    },
    ...termsOf(flags),
    check: flags.check,
  };
}

/** At a terminal, it may first ask whether to trust the folder. */
export async function openRuntime(flags: AgentFlags): Promise<Opened> {
  const { env } = process;
  const journal = openJournal();
  try {
    const settings = await loadSettings(flags, {
      root: folderOf('.'),
      env,
      admit: (part) => admit(journal, part, flags),
    });
    for (const warning of settings.warnings) say(`longhaul: ${warning}`);
    const options = { ...settings.options, journal, memory: join(stateFolder(env), 'memory') };
    const runtime = createRuntime(options);
    return {
      runtime,
      close: () => runtime.close().finally(() => journal.close()),
      options,
      settingsFiles: settings.files,
      passEnv: settings.passEnv,
      request: requestOf(flags, settings),
    };
  } catch (error) {
    await journal.close();
    throw error;
  }
}
