import { field, isRecord, LonghaulError } from './errors.js';
import { byCodeUnit, hashOf } from './text.js';

/** Returns the same JSON for equal values, whatever the order of their keys. */
export const canonicalJson = (value: unknown): string | undefined =>
  JSON.stringify(value, (_, inner) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => byCodeUnit(a, b))) : inner,
  );

/** Returns the first `length` hex digits of the SHA-256 of the value's canonical JSON. */
export const hashJson = (value: unknown, length = 64): string => hashOf(canonicalJson(value) ?? '', length);

/** Throws if a stored record's `format` is above `newest`. `what` names the record at the start of the message. */
export function refuseNewer(stored: unknown, newest: number, what: string): void {
  if (Number(field(stored, 'format')) > newest)
    throw new LonghaulError('newer_format', `${what} was written by a newer Longhaul. Upgrade to open it.`);
}
