// Records the hash of every file in an analysis's folder, and verifies the folder against those hashes.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { byCodeUnit, codeOf, LonghaulError } from '../../core/index.js';
import { resolveFolder } from '../../workspace/index.js';
import { store } from '../stored.js';
import { type Entries, hashFiles } from './files.js';
import { provDocument } from './prov-json.js';
import {
  folderOfStep,
  INPUTS,
  isUnder,
  type ListedFile,
  MANIFEST,
  readInputs,
  readManifest,
  readStepRecord,
  readStepRecords,
  recordedSteps,
  recordOfStep,
  storeInputs,
} from './records.js';
import { replacedInputs } from './step.js';

export interface Difference {
  path: string;
  kind: 'changed' | 'missing' | 'added';
}

export interface Verification {
  /** The number of files that have a recorded hash. */
  files: number;
  /** This is false if the analysis is running or was killed. Only its inputs and finished steps can then be checked. */
  sealed: boolean;
  differences: Difference[];
}

/** The manifest omits itself, and the files that are no part of the result and that the user may edit or delete. */
const UNLISTED = [MANIFEST, 'plan.yaml', 'superseded', '.git'];

const toFileList = (entries: Entries): ListedFile[] =>
  [...entries].map(([path, { sha256, bytes }]) => ({ path, sha256, bytes }));

/** Begins a run by removing the manifest and recording the hashes of the data. Returns each input's hash. */
export async function recordInputs(dir: string): Promise<Record<string, string>> {
  await rm(join(dir, MANIFEST), { force: true });
  const files = toFileList(await hashFiles(dir, INPUTS));
  await storeInputs(dir, files);
  return Object.fromEntries(files.map(({ path, sha256 }) => [path, sha256]));
}

/** Ends a run by exporting the provenance and writing the manifest. Call it only when nothing more will be written. */
export async function sealAnalysis(dir: string): Promise<void> {
  await store(dir, 'provenance/prov.json', provDocument((await readInputs(dir)) ?? [], await readStepRecords(dir)));
  await store(dir, MANIFEST, { format: 1, files: toFileList(await hashFiles(dir, '', UNLISTED)) });
}

export function analysisFolder(path: string): string {
  if (existsSync(join(path, 'provenance'))) return resolveFolder(path);
  throw new LonghaulError(
    'not_an_analysis',
    `${path} ${existsSync(path) ? 'holds no provenance' : 'does not exist'}. Give the folder that \`longhaul analyze --out\` wrote.`,
  );
}

export async function verify(path: string): Promise<Verification> {
  const dir = analysisFolder(path);
  const found = new Map<string, Difference['kind']>();
  const unlessDamaged = <T>(file: string, reading: Promise<T>) =>
    reading.catch((error: unknown) => {
      if (codeOf(error) !== 'invalid_analysis') throw error;
      found.set(file, 'changed');
      return undefined;
    });

  const manifest = await unlessDamaged(MANIFEST, readManifest(dir));
  if (!manifest && !found.has(MANIFEST)) found.set(MANIFEST, 'missing');
  // The records of the inputs and steps are checked too, since a file may have changed before the manifest was written.
  const expected = [manifest, await unlessDamaged('provenance/inputs.json', readInputs(dir))].flatMap(
    (files) => files ?? [],
  );
  const closed = [INPUTS];
  for (const step of await recordedSteps(dir)) {
    const record = await unlessDamaged(recordOfStep(step), readStepRecord(dir, step));
    if (!record) continue;
    for (const file of [...record.outputs, ...record.files]) expected.push(file);
    closed.push(folderOfStep(step));
    // If a run took in new data and ended before this step ran again, the manifest matches data that the step never
    // read.
    for (const file of await replacedInputs(dir, record))
      found.set(file, existsSync(join(dir, file)) ? 'changed' : 'missing');
  }

  const entries = await hashFiles(dir, '', UNLISTED);
  for (const { path, sha256 } of expected) {
    const entry = entries.get(path);
    if (entry?.sha256 !== sha256) found.set(path, entry ? 'changed' : 'missing');
  }
  const known = new Set(expected.map((file) => file.path));
  for (const file of entries.keys()) {
    if (!known.has(file) && (manifest || closed.some((folder) => isUnder(folder, file)))) found.set(file, 'added');
  }
  const differences = [...found]
    .map(([file, kind]) => ({ path: file, kind }))
    .sort((a, b) => byCodeUnit(a.path, b.path));
  return { files: known.size, sealed: Boolean(manifest), differences };
}
