// Handles signals, the `--report` file and the exit code for the commands that run agents.
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { RunResult } from '../agent/index.js';
import { codeOf, findSecretValues, LonghaulError, messageOf, scrub } from '../core/index.js';
import { notStarted, reportJson } from '../report/index.js';
import { EXIT, exitCodeOf } from './flags.js';
import { say } from './terminal/output.js';

function writeReport(path: string, result: RunResult): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${JSON.stringify(reportJson(result), null, 2)}\n`);
  } catch (error) {
    throw new LonghaulError('invalid_report', `Cannot write the report ${path}: ${messageOf(error)}`);
  }
}

/** A pipe or a device cannot be overwritten, so it gets only the final report. */
function isStream(path: string): boolean {
  const stats = existsSync(path) ? statSync(path) : undefined;
  return stats !== undefined && !stats.isFile() && !stats.isDirectory();
}

function requireWorkingDirectory(): void {
  try {
    process.cwd();
  } catch {
    throw new LonghaulError('invalid_workspace', 'The working directory no longer exists. Change to one that does.');
  }
}

/** The arguments could not be parsed, so the report's path is picked out of them by hand. */
export async function reportBadUsage(argv: string[], message: string): Promise<void> {
  const args = argv.flatMap((arg) => (arg.startsWith('--report=') ? ['--report', arg.slice('--report='.length)] : arg));
  const path = args.includes('--report') ? args[args.indexOf('--report') + 1] : undefined;
  if (path?.trim() && !path.startsWith('-')) tryWriteReport(path, notStarted({ code: 'bad_usage', message }));
}

function tryWriteReport(path: string, result: RunResult): boolean {
  try {
    writeReport(path, result);
    return true;
  } catch (error) {
    say(`longhaul: ${messageOf(error)}`);
    return false;
  }
}

/** The first signal stops the turn cleanly. A second one exits at once, which is safe because of the journal. */
export function abortOnSignals(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => (controller.signal.aborted ? process.exit(EXIT.interrupted) : controller.abort()));
  }
  return controller.signal;
}

/** Runs a command's work and returns its exit code. The `--report` file is written however the work ends. */
export async function runWithReport(
  flags: { report?: string },
  work: (signal: AbortSignal) => Promise<RunResult>,
): Promise<number> {
  const signal = abortOnSignals();
  let result: RunResult;
  let code: number;
  try {
    requireWorkingDirectory();
    // A first report is written now, so that a bad path fails before money is spent and a killed run leaves no stale
    // one.
    if (flags.report && !isStream(flags.report)) writeReport(flags.report, { ...notStarted(undefined), costUsd: null });
    result = await work(signal);
    code = EXIT[result.outcome];
  } catch (error) {
    if (signal.aborted && codeOf(error) === 'ABORT_ERR') {
      if (flags.report) tryWriteReport(flags.report, notStarted(undefined));
      return EXIT.interrupted;
    }
    const cause = {
      code: codeOf(error) ?? 'internal_error',
      message: scrub(messageOf(error), findSecretValues(process.env)),
    };
    say(`longhaul: ${cause.message}`);
    if (cause.code === 'invalid_report') return EXIT.usage;
    result = notStarted(cause);
    code = exitCodeOf(error);
  }
  return !flags.report || tryWriteReport(flags.report, result) ? code : code || EXIT.failed;
}
