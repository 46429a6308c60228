/** The limits on calls and output apply under any runner. */
export const MAX_CALLS = 10_000;
export const MAX_SIDE_BY_SIDE = 8;
export const MAX_LOG_LINES = 10_000;
/** This limit applies separately to the log and to the returned value. */
export const MAX_OUTPUT_CHARS = 1_000_000;

/** The limits of the built-in runner. Time spent waiting for calls does not count as computing. */
export const QUICKJS_LIMITS = { computeSecs: 10, memoryMb: 256 };
