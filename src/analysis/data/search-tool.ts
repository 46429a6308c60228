// The `workspace_search` tool searches the inputs, the steps' files and summaries, and the synthesis in one index.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { byteSize, clip, startOf } from '../../core/index.js';
import { type Document, SearchIndex } from '../../knowledge/search/index.js';
import type { Embedder } from '../../model/index.js';
import { builtIn, type Tool } from '../../tools/index.js';
import { readFirstRows } from './cells.js';
import { formatByName } from './open.js';
import { type DataProfile, INPUTS_PATH, readDataProfile } from './profile.js';
import { columnLine, describeShape, descriptionOf, warningsAndNotes } from './render.js';
import { isText, openSource, readTextUpTo } from './source.js';
import { type FoundFile, filesBeneath } from './walk.js';
import { listed, titleOf } from './wording.js';

const TYPES = ['input', 'output', 'summary', 'synthesis'] as const;
const STEP_FILE = /^[^/]+\/(?:output|figures|scripts)\//;
const INDEXED_COLUMNS = 200;
const INDEXED_ROWS = 20;
const INDEXED_CHARS = 20_000;
const DESCRIPTION_CHARS = 240;

export interface WorkspaceText {
  type: 'summary' | 'synthesis';
  path: string;
  text: string;
}

export interface WorkspaceSearchOptions {
  /** The analysis's folder. Inputs come from its profile, and outputs from steps/. */
  dir: string;
  /** Returns the current step summaries and synthesis, with paths relative to `dir`. Every search calls it. */
  texts?: () => Promise<WorkspaceText[]> | WorkspaceText[];
  /** With an embedder, the search matches by meaning as well as by words. */
  embedder?: Embedder;
}

interface Entry extends Document {
  /** A hit shows this description in place of the passage that matched. */
  description?: string;
}

const describeColumns = (names: string[]) => names.length > 0 && `columns ${listed(names, 12)}`;

function inputEntries(profile: DataProfile | undefined): Entry[] {
  return (profile?.files ?? []).map((file) => {
    const about = [profile && descriptionOf(file, profile), describeShape(file)].filter(Boolean);
    const details = [...file.columns.slice(0, INDEXED_COLUMNS).map(columnLine), ...warningsAndNotes(file)];
    return {
      title: `${INPUTS_PATH}/${titleOf(file)}`,
      kind: 'input',
      text: startOf([...about, ...details].join('\n'), INDEXED_CHARS),
      description: [...about, describeColumns(file.columns.map(({ name }) => name))].filter(Boolean).join('; '),
    };
  });
}

async function readOutputEntry(steps: string, { path, bytes }: FoundFile): Promise<Entry> {
  const [real, format] = [join(steps, path), formatByName(path)];
  const entry = { title: `steps/${path}`, kind: 'output', text: '', description: `${format}, ${byteSize(bytes)}` };
  const table = await readFirstRows(real, INDEXED_ROWS);
  if (table) {
    // The top rows of a result usually name what it found. Numbers are left out, since nobody searches for them.
    const words = table.rows.flat().filter((cell) => Number.isNaN(Number(cell)));
    const text = startOf([...table.columns.slice(0, INDEXED_COLUMNS), ...new Set(words)].join(', '), INDEXED_CHARS);
    return { ...entry, text, description: `${entry.description}; ${describeColumns(table.columns)}` };
  }
  // Skipping files of size zero also avoids opening a pipe.
  const source = bytes && /^(?:text|unknown)$/.test(format) && (await openSource(real).catch(() => undefined));
  const text = source && isText(source) ? await readTextUpTo(source, INDEXED_CHARS).catch(() => '') : '';
  return text ? { ...entry, text: startOf(text, INDEXED_CHARS), description: undefined } : entry;
}

/** The index is held in memory, and each call adds whatever is new. */
export function workspaceSearchTool({ dir, texts, embedder }: WorkspaceSearchOptions): Tool {
  const index = new SearchIndex<Entry>(embedder);
  const steps = join(dir, 'steps');
  let known = new Map<string, Entry>();

  async function entries(): Promise<Entry[]> {
    const outputs = new Map<string, Entry>();
    for (const file of existsSync(steps) ? await filesBeneath(steps, { followLinks: false }) : []) {
      const version = `${file.path}\0${file.bytes}\0${file.modified}`;
      if (STEP_FILE.test(file.path)) outputs.set(version, known.get(version) ?? (await readOutputEntry(steps, file)));
    }
    known = outputs;
    const written = ((await texts?.()) ?? []).map(({ type, path, text }) => ({ title: path, kind: type, text }));
    return [...inputEntries(await readDataProfile(dir)), ...outputs.values(), ...written];
  }

  return builtIn({
    name: 'workspace_search',
    description: "Finds this analysis's inputs, step outputs, summaries and synthesis. Gives paths and descriptions.",
    effect: 'read',
    input: z.strictObject({
      query: z.string().trim().min(1).max(2000),
      type: z.enum(TYPES).optional(),
      limit: z.int().min(1).max(50).default(8),
    }),
    async run({ query, type, limit }, { signal }) {
      index.replaceAll(await entries());
      const { hits, degraded } = await index.search(query, { kind: type, limit, signal });
      const lines = hits.map(
        ({ document: { title, kind, description }, passage }) =>
          `${title} (${kind}): ${clip(description ?? passage, DESCRIPTION_CHARS)}`,
      );
      const head = hits.length ? `Paths are relative to ${dir}` : 'Nothing matches.';
      const foot = degraded ? [`[Only words were matched. ${clip(degraded, 300)}]`] : [];
      return { text: [head, ...lines, ...foot].join('\n'), did: `searched the workspace for ${clip(query, 60)}` };
    },
  });
}
