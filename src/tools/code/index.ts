// Code mode: the model writes a program that calls its tools, and reads only what the program makes of them.
import { z } from 'zod';
import { builtIn, type Tool } from '../tool.js';

const searchApi = builtIn({
  name: 'search_api',
  description: 'Get TypeScript declarations, with result types, for the tools that run_code can call.',
  effect: 'read',
  modelOnly: true,
  input: z.strictObject({ query: z.string().optional().describe('Tool names or keywords. Default: all') }),
  async run({ query = '' }, context) {
    const search = await import('./search.js');
    return { text: search.searchApi(context.program().tools, query) };
  },
});

const runCode = builtIn({
  name: 'run_code',
  description:
    'Run JavaScript or TypeScript that calls your tools as `await api.NAME(args)`. You see only what it returns or logs, ' +
    'so use it for many calls or large results. Result types differ from direct calls: see search_api. ' +
    'A failed call throws. No imports, timers or other I/O, and no state between runs.',
  effect: 'write',
  reach: () => 'agent',
  modelOnly: true,
  input: z.strictObject({ code: z.string().describe('The body of an async function') }),
  async run({ code }, context) {
    const { runProgram } = await import('./execution.js');
    return runProgram(code, context.program(), context.signal);
  },
});

export const CODE_TOOLS: readonly Tool[] = [searchApi, runCode];
