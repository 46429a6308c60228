// Detects a turn that makes no progress. It depends only on the rounds' calls and results, so it survives a resume.
import type { Call } from '../context/index.js';
import { canonicalJson, hashOf } from '../core/index.js';

/** How many rounds in a row of each kind stop a turn. A poll may rightly say the same for a long time. */
const ROUNDS_TO_STOP = { failure: 10, idle: 40, poll: 100 };
/** A turn also stops when one call fails the same way this often, whatever is tried in between. */
const SAME_FAILURES_TO_STOP = 60;
/** The model is warned once the turn is this far towards being stopped. */
const SHARE_TO_WARN = 0.3;
/** A cycle of up to this many rounds is detected. */
const REMEMBERED_ROUNDS = 10;
/** A poll that waits this long costs too little to count. */
const LONG_POLL_MS = 30_000;

/** If one of these tools repeats a result, the model has learned nothing. Any other tool may be polling. */
const LOCAL_TOOLS =
  /^(read_file|list_files|file_stat|grep|write_file|edit_file|execute_command|recall|note|load_skill)$/;
const WAITING_TOOLS = /^(command_output|await_event)$/;
const WAITING_COMMAND = /\b(sleep|wait)\b/;
/** Durations, clock times, process and call ids, addresses and temp names differ between outputs that mean the same. */
const INCIDENTAL =
  /(?<![\d.])\d{1,12}(\.\d{1,20})? ?(ms|s|secs?|seconds)\b|(duration\w{0,4}|\bpid|\bnode)\W{1,3}[\d.]+|\d\d:\d\d:\d\d[.\d]{0,10}|\bc\d+(\.\d+)?\b|\b0x[\da-f]+|\/tmp\/[\w.-]+/gi;

export interface Repeats {
  /** For each recent round, the hashes of its calls, of its results, and of both together. */
  recent: string[][];
  /** How close the turn is to being stopped, which happens at 1. */
  share: number;
  told?: boolean;
  /** How often each recent failure has come back. */
  failures: Record<string, number>;
}

export const noRepeats = (): Repeats => ({ recent: [], share: 0, failures: {} });

/** Returns a hash that is equal for two outputs which differ only in incidental details. */
export const hashGist = (text: string): string => hashOf(text.replace(INCIDENTAL, '#'), 12);

function hashCall({ name, input, result }: Call) {
  const call = hashOf(`${name} ${canonicalJson(input)}`, 12);
  const text = result?.text ?? '';
  // An error that only quotes another path is the same error.
  const answer = hashGist(result?.isError && typeof input.path === 'string' ? text.replaceAll(input.path, '') : text);
  return { call, answer, both: call + answer };
}

const isWait = ({ name, input }: Call) =>
  WAITING_TOOLS.test(name) || (typeof input.command === 'string' && WAITING_COMMAND.test(input.command));

/** Returns what a call adds to `share`, or undefined if the call made progress. */
function shareAddedBy(call: Call, seen: ReadonlySet<string>, waitedMs: number): number | undefined {
  const { name, result, started } = call;
  const hashes = hashCall(call);
  const waits = isWait(call);
  const pollShare = waitedMs >= LONG_POLL_MS ? 0 : 1 / ROUNDS_TO_STOP.poll;
  if (!result?.isError) {
    if (!seen.has(hashes.both)) return undefined;
    return waits || !LOCAL_TOOLS.test(name) ? pollShare : 1 / ROUNDS_TO_STOP.idle;
  }
  if (seen.has(hashes.both)) return waits && name === 'execute_command' ? pollShare : 1 / ROUNDS_TO_STOP.failure;
  // A call that was refused, or that failed with an earlier call's error, has made no progress either.
  if (!started || seen.has(hashes.answer)) return 1 / ROUNDS_TO_STOP.idle;
  return seen.has(hashes.call) ? pollShare : undefined;
}

/** Updates the counts for a round whose last result arrived `waitedMs` after its reply. */
export function afterRound(before: Repeats, calls: readonly Call[], waitedMs: number): Repeats {
  const seen = new Set(before.recent.flat());
  const shares = calls.map((call) => shareAddedBy(call, seen, waitedMs));
  const hashes = new Set(calls.flatMap((call) => Object.values(hashCall(call))));
  const recent = [...before.recent, [...hashes]].slice(-REMEMBERED_ROUNDS);
  const failures = Object.fromEntries(Object.entries(before.failures).filter(([mark]) => seen.has(mark)));
  const failed = calls.filter((call) => call.result?.isError && !isWait(call));
  for (const mark of new Set(failed.map((call) => hashCall(call).both))) failures[mark] = (failures[mark] ?? 0) + 1;
  const told = before.told && reaches({ share: 0, failures }, SHARE_TO_WARN);
  if (shares.includes(undefined)) return { recent, share: 0, failures, told };
  return {
    ...before,
    recent,
    failures,
    share: before.share + shares.reduce<number>((least, share = 0) => Math.min(least, share), 1),
  };
}

/** The comparison has a tolerance, because a sum of fractions can fall just short of the whole. */
const reaches = ({ share, failures }: Pick<Repeats, 'share' | 'failures'>, mark: number) =>
  [share, ...Object.values(failures).map((count) => count / SAME_FAILURES_TO_STOP)].some((each) => each > mark - 1e-9);

export const mustStop = (repeats: Repeats): boolean => reaches(repeats, 1);
export const mustWarn = (repeats: Repeats): boolean => !repeats.told && reaches(repeats, SHARE_TO_WARN);
