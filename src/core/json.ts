import { field, isRecord, LonghaulError } from './errors.js';
import { byCodeUnit, hashOf } from './text.js';

/** JSON that is the same for equal values, whatever the order of their keys. */
export const canonical = (value: unknown): string | undefined =>
  JSON.stringify(value, (_, inner) =>
    isRecord(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => byCodeUnit(a, b))) : inner,
  );

/** The SHA-256 of that JSON, or its first `length` digits. */
export const digestOf = (value: unknown, length = 64): string => hashOf(canonical(value) ?? '', length);

/** Refuses a stored record whose `format` is above the newest that this release reads. `what` starts a sentence. */
export function refuseNewer(stored: unknown, newest: number, what: string): void {
  if (Number(field(stored, 'format')) > newest)
    throw new LonghaulError('newer_format', `${what} was written by a newer Longhaul. Upgrade to open it.`);
}
