// What runs a program in code mode, and the limits that a program runs under.

/** A program to run, with everything that it can use. */
export interface Program {
  /** The body of an async function, in JavaScript or TypeScript. */
  code: string;
  /** The names of the tools that the program can call as `api.NAME`. */
  tools: readonly string[];
  /** Resolves to plain JSON. Rejects, with an error that has a `code`, if the call is refused or fails. */
  call(name: string, input: unknown): Promise<unknown>;
  log(line: string): void;
  /** When this signal aborts, further calls are refused and the runner should end the program. */
  signal: AbortSignal;
}

/**
 * Isolates a program, and limits its time and memory. `Program.call` takes care of permissions, the order of calls, the
 * budget and the journal.
 */
export interface CodeRunner {
  /** Resolves to what the program returned, as plain JSON. Rejects with what it threw, or with why it was stopped. */
  run(program: Program): Promise<unknown>;
}

/** The limits on calls and output apply under any runner. */
export const MAX_CALLS = 10_000;
export const MAX_PARALLEL_READS = 8;
export const MAX_LOG_LINES = 10_000;
/** This limit applies separately to the log and to the returned value. */
export const MAX_OUTPUT_CHARS = 1_000_000;

/** The limits of the built-in runner. Time spent waiting for calls does not count as computing. */
export const QUICKJS_LIMITS = { computeSecs: 10, memoryMb: 256 };
