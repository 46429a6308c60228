// Checks a cited value against a cell of an output, which must be unchanged since its step was accepted.
import { join, posix, relative, resolve } from 'node:path';
import { clip, messageOf, nearest } from '../../core/index.js';
import { type Cell, readCell } from '../data/index.js';
import { entriesIn } from '../provenance/index.js';
import type { StepResult } from './results.js';
import { holds } from './rounding.js';
import type { Citation } from './schema.js';
import type { Evidence } from './stored.js';

const MIN_HASH_CHARS = 8;

export type Pinned = { evidence: Evidence } | { field?: keyof Citation; problem: string };
/** `stepId` is the finding's step. A cited path may be relative to that step's folder. */
export type Pin = (citation: Citation, stepId: string) => Promise<Pinned>;

export function pinTo(dir: string, steps: readonly StepResult[]): Pin {
  const outputs = new Map(
    steps.flatMap(({ id, outputs }) => outputs.map(({ path, sha256 }) => [path, { path, sha256, stepId: id }])),
  );
  // Cells are cached, because a submission is checked several times and a table may be large.
  const cells = new Map<string, Cell>();

  return async (citation, stepId) => {
    const { path, row, column, sheet, value, hash } = citation;
    const output = outputs.get(relative(dir, resolve(dir, path))) ?? outputs.get(posix.join('steps', stepId, path));
    if (!output) {
      const hint = outputs.size ? ` The nearest is ${nearest(path, [...outputs.keys()])}.` : '';
      return { field: 'path', problem: `No finished step has this output.${hint}` };
    }
    const given = hash?.toLowerCase().replace(/^sha256:/, '');
    if (given && (given.length < MIN_HASH_CHARS || !output.sha256.startsWith(given)))
      return { field: 'hash', problem: `That is not the hash of ${output.path}. Leave it out, and it is filled in.` };

    const now = (await entriesIn(dir, output.path)).get(output.path);
    if (!now?.regular || now.sha256 !== output.sha256)
      return {
        field: 'path',
        problem: `${output.path} has changed or gone since its step was accepted, so it is no evidence.`,
      };
    const file = join(dir, output.path);
    const address = JSON.stringify([output.path, row, column, sheet]);
    let cell: Cell;
    try {
      cell = cells.get(address) ?? (await readCell(file, { row, column, sheet }));
    } catch (error) {
      return { problem: messageOf(error) };
    }
    cells.set(address, cell);
    if (!holds(cell, value))
      return {
        field: 'value',
        problem: `The cell holds ${clip(cell.text, 80) || 'nothing'}, not ${clip(String(value), 80)}.`,
      };
    return {
      evidence: { ...citation, path: output.path, hash: output.sha256, stepId: output.stepId, cell: cell.text },
    };
  };
}
