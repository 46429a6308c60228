// The built-in runner. It starts quickjs-worker.mjs on a thread, answers its calls and enforces its limits.
import { Worker } from 'node:worker_threads';
import { clip, codeOf, field, LonghaulError, messageOf } from '../../core/index.js';
import { type CodeRunner, MAX_LOG_LINES, MAX_OUTPUT_CHARS, type Program, QUICKJS_LIMITS } from './runner.js';

export interface Job {
  code: string;
  tools: readonly string[];
  memoryMb: number;
  maxLogLines: number;
  maxChars: number;
}

export type Report =
  | { type: 'ready' }
  | { type: 'call'; id: number; name: string; json: string }
  | { type: 'log'; line: string }
  | { type: 'returned'; json: string }
  | { type: 'threw'; message: string; line?: number }
  | { type: 'out_of_memory' };

export interface Answer {
  id: number;
  value?: unknown;
  failure?: { message: string; code?: string; result?: unknown };
}

type Limits = typeof QUICKJS_LIMITS;

const CLOCK_CHECK_MS = 50;
const QUOTED_LINE_CHARS = 120;

const outOfMemory = ({ memoryMb }: Limits) =>
  new LonghaulError('out_of_memory', `The program was stopped at ${memoryMb} MB of memory. Hold less at a time.`);

const outOfTime = ({ computeSecs }: Limits) =>
  new LonghaulError(
    'out_of_time',
    `The program was stopped at its time limit, ${computeSecs} s of computing. Look for an endless loop, or give heavy work to a command.`,
  );

/** QuickJS's messages seldom name what they are about, so the line is quoted. */
function thrownAt(code: string, message: string, line = 0): LonghaulError {
  const source = code.split('\n')[line - 1];
  const place = source === undefined ? '' : `\nat line ${line}: ${clip(source, QUOTED_LINE_CHARS)}`;
  return new LonghaulError('program_failed', message + place);
}

async function answerCall(program: Program, { id, name, json }: Extract<Report, { type: 'call' }>): Promise<Answer> {
  try {
    return { id, value: await program.call(name, JSON.parse(json)) };
  } catch (error) {
    return { id, failure: { message: messageOf(error), code: codeOf(error), result: field(error, 'result') } };
  }
}

/** Calls `onPassed` once the thread has computed for `limitMs`. Its event loop is idle while it waits for calls. */
function watchTime(worker: Worker, limitMs: number, onPassed: () => void): NodeJS.Timeout {
  const busyMs = () => worker.performance.eventLoopUtilization().active;
  const before = busyMs();
  return setInterval(() => busyMs() - before > limitMs && onPassed(), CLOCK_CHECK_MS);
}

async function run(program: Program, limits: Limits): Promise<unknown> {
  const { code, tools, signal } = program;
  signal.throwIfAborted();
  const { memoryMb } = limits;
  const worker = new Worker(new URL('quickjs-worker.mjs', import.meta.url), {
    workerData: { code, tools, memoryMb, maxLogLines: MAX_LOG_LINES, maxChars: MAX_OUTPUT_CHARS } satisfies Job,
    env: {},
    execArgv: [],
    stderr: true,
    resourceLimits: { maxOldGenerationSizeMb: 2 * memoryMb },
  });
  let timer: NodeJS.Timeout | undefined;
  let onAbort = () => {};
  try {
    const json = await new Promise<string>((resolve, reject) => {
      onAbort = () => reject(signal.reason);
      signal.addEventListener('abort', onAbort);
      worker.on('error', (error) => reject(codeOf(error) === 'ERR_WORKER_OUT_OF_MEMORY' ? outOfMemory(limits) : error));
      worker.on('exit', () => reject(new LonghaulError('program_failed', 'The interpreter ended without a result.')));
      worker.on('message', (report: Report) => {
        switch (report.type) {
          case 'ready':
            timer = watchTime(worker, limits.computeSecs * 1000, () => reject(outOfTime(limits)));
            return worker.postMessage('start');
          case 'call':
            return void answerCall(program, report)
              .then((answer) => worker.postMessage(answer))
              .catch(reject);
          case 'log':
            return program.log(report.line);
          case 'returned':
            return resolve(report.json);
          case 'threw':
            return reject(thrownAt(code, report.message, report.line));
          case 'out_of_memory':
            return reject(outOfMemory(limits));
        }
      });
    });
    return field(JSON.parse(json), 'value');
  } finally {
    clearInterval(timer);
    signal.removeEventListener('abort', onAbort);
    await worker.removeAllListeners('message').terminate();
  }
}

export const quickJs = (limits = QUICKJS_LIMITS): CodeRunner => ({ run: (program) => run(program, limits) });
