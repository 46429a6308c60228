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
