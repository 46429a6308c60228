// Reads and writes the JSON files of an analysis's folder, which may have come from anyone.
import { lstat, mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { z } from 'zod';
import { attempt, codeOf, LonghaulError, parseOrThrow, refuseNewer } from '../core/index.js';
import { cleanText, writeAtomically } from '../workspace/index.js';

export const FORMAT = 1;
const MAX_BYTES = 256 * 1024 * 1024;

/** Returns undefined if the file does not exist. */
export async function readStored<T>(dir: string, name: string, schema: z.ZodType<T>): Promise<T | undefined> {
  const path = join(dir, name);
  const stats = await lstat(path).catch((error: unknown) =>
    ['ENOENT', 'ENOTDIR'].includes(codeOf(error) ?? '') ? undefined : Promise.reject(error),
  );
  if (!stats) return undefined;
  const text = stats.isFile() && stats.size <= MAX_BYTES ? cleanText(await readFile(path)) : undefined;
  const json = attempt((): unknown => JSON.parse(text ?? ''));
  if (json === undefined)
    throw new LonghaulError(
      'invalid_analysis',
      `${path} is damaged: it is not a JSON file of at most 256 MB. Restore it from a copy, or use another folder.`,
    );
  refuseNewer(json, FORMAT, path);
  return parseOrThrow(schema, json, 'invalid_analysis', path);
}

export async function store(dir: string, name: string, value: object): Promise<void> {
  const path = join(dir, name);
  await mkdir(dirname(path), { recursive: true });
  await writeAtomically(path, `${JSON.stringify(value, null, 1)}\n`);
}
