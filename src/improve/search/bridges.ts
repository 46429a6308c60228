// Runs the published GEPA and SkillOpt packages. They decide what to try, and this file only serves their requests.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { createInterface } from 'node:readline';
import { z } from 'zod';
import { attempt, LonghaulError, parseOrThrow } from '../../core/index.js';
import { formatInstruction, SKILLOPT_PROMPTS } from './methods.prompt.js';
import { findPython, type Upstream, withBridge } from './python.js';
import { inScratch } from './scratch.js';
import type { Method, Search } from './types.js';

export interface OptimizerOptions {
  /** How many times the optimiser may reflect and try a new candidate. It defaults to 10. */
  steps?: number;
  /** How many training cases each step learns from. */
  batch?: number;
  seed?: number;
  /** The Python that has the package. It defaults to `LONGHAUL_PYTHON`, or else `python3`. */
  python?: string;
}

const optionsSchema = z.strictObject({
  steps: z.int().positive().default(10),
  batch: z.int().positive().optional(),
  seed: z.int().default(0),
  python: z.string().min(1).optional(),
});

const messageSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('measure'), candidate: z.string(), cases: z.array(z.string()) }),
  z.object({ type: z.literal('ask'), prompt: z.string(), system: z.string() }),
  z.object({ type: z.literal('done'), finalists: z.array(z.string()) }),
]);

const MAX_STDERR_CHARS = 2000;

async function serve(child: ChildProcessWithoutNullStreams, name: string, job: object, search: Search) {
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr = (stderr + text).slice(-MAX_STDERR_CHARS)));
  const stderrClosed = new Promise((settle) => child.stderr.on('close', settle));
  const reply = (value: unknown) => child.stdin.write(`${JSON.stringify(value)}\n`);
  reply(job);
  for await (const line of createInterface({ input: child.stdout, signal: search.signal })) {
    const { data: message } = messageSchema.safeParse(attempt(() => JSON.parse(line)));
    if (message?.type === 'done') return message.finalists;
    if (message?.type === 'measure') reply(await search.measure(message.candidate, message.cases));
    else if (message)
      reply(await search.ask(message.prompt, `${message.system}\n${formatInstruction(search.surface)}`.trim()));
    else
      throw new LonghaulError(
        'method_failed',
        `${name} sent a request that is not understood. Is it the release that is tested?`,
      );
  }
  if (!search.signal.aborted) await stderrClosed;
  throw new LonghaulError('method_failed', `${name} ended before it was done:\n${stderr}`);
}

function bridgeTo(
  upstream: Upstream,
  options: OptimizerOptions,
  defaults: { batch: number; prompts?: object },
): Method {
  const name = upstream.package;
  const { python: command, ...settings } = parseOrThrow(
    optionsSchema,
    options,
    'invalid_method',
    `The options of ${name}`,
  );
  const locatePython = (env: Search['context']['env']) =>
    findPython(command ?? (env.LONGHAUL_PYTHON || 'python3'), upstream, env);
  return {
    name,
    settings: { ...settings, batch: settings.batch ?? defaults.batch },
    async prepare({ surface, train, env }) {
      if (surface === 'code' || surface === 'knowledge')
        throw new LonghaulError('invalid_method', `${name} improves a text, and cannot search ${surface}.`);
      if (train === 0)
        throw new LonghaulError('invalid_split', `${name} needs training cases. Mark some with "split: train".`);
      return (await locatePython(env)).version;
    },
    async search(search) {
      const { context, current, train, selection } = search;
      const python = await locatePython(context.env);
      const batch = Math.min(settings.batch ?? defaults.batch, train.length);
      return inScratch(context, name, (folder) => {
        const job = { ...defaults, ...settings, batch, package: name, folder, current, train, selection };
        return withBridge(python, folder, context, (child) => serve(child, name, job, search));
      });
    },
  };
}

/** Reflective prompt evolution, by the PyPI package `gepa`. */
export const gepa = (options: OptimizerOptions = {}): Method =>
  bridgeTo({ package: 'gepa', version: '0.1.4' }, options, { batch: 3 });

/** Bounded edits behind a validation gate, by the PyPI package `skillopt`. */
export const skillOpt = (options: OptimizerOptions = {}): Method =>
  bridgeTo({ package: 'skillopt', version: '0.2.0' }, options, { batch: 8, prompts: SKILLOPT_PROMPTS });
