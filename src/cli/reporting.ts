// What every command that runs agents does around its work: signals, the report and the exit code.
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { RunResult } from '../agent/index.js';
import { codeOf, keysIn, LonghaulError, messageOf, scrub } from '../core/index.js';
import { notStarted, reportJson } from '../report/index.js';
import { EXIT, exitCodeOf } from './flags.js';
import { outputWasLost, say } from './terminal/output.js';

function writeReport(path: string, result: RunResult): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `${JSON.stringify(reportJson(result), null, 2)}\n`);
  } catch (error) {
    throw new LonghaulError('invalid_report', `Cannot write the report ${path}: ${messageOf(error)}`);
  }
}

/** A pipe or a device keeps all that it is given, so it gets only the last report. */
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
  if (path?.trim() && !path.startsWith('-')) tryReport(path, notStarted({ code: 'bad_usage', message }));
}

function tryReport(path: string, result: RunResult): boolean {
  try {
    writeReport(path, result);
    return true;
  } catch (error) {
    say(`longhaul: ${messageOf(error)}`);
    return false;
  }
}

/** The first signal ends the turn in good order. A second does not wait; the journal makes that safe too. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.on(name, () => (controller.signal.aborted ? process.exit(EXIT.interrupted) : controller.abort()));
  }
  return controller.signal;
}

/** Runs a command's work so that every way out of it leaves a report, and returns the exit code. */
export async function reporting(
  flags: { report?: string },
  work: (signal: AbortSignal) => Promise<RunResult>,
): Promise<number> {
  const signal = interruption();
  let result: RunResult;
  let code: number;
  try {
    requireWorkingDirectory();
    // Written first, so that a bad path is found before money is spent, and a killed run leaves no stale report.
    if (flags.report && !isStream(flags.report)) writeReport(flags.report, { ...notStarted(undefined), costUsd: null });
    result = await work(signal);
    code = (await outputWasLost()) ? EXIT.failed : EXIT[result.outcome];
  } catch (error) {
    if (signal.aborted && codeOf(error) === 'ABORT_ERR') {
      if (flags.report) tryReport(flags.report, notStarted(undefined));
      return EXIT.interrupted;
    }
    const cause = { code: codeOf(error) ?? 'internal_error', message: scrub(messageOf(error), keysIn(process.env)) };
    say(`longhaul: ${cause.message}`);
    if (cause.code === 'invalid_report') return EXIT.usage;
    result = notStarted(cause);
    code = exitCodeOf(error);
  }
  return !flags.report || tryReport(flags.report, result) ? code : code || EXIT.failed;
}
