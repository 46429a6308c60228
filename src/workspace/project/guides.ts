import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { codeOf } from '../../core/index.js';
import type { Files } from '../files/files.js';
import { ancestorsOf, isInside } from '../files/paths.js';
import { cleanText } from '../text/encoding.js';

export interface Guide {
  /** The path is relative, so that two checkouts of one project send the same prompt. */
  name: string;
  text: string;
}

const NAMES = ['AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];

/** Reads the project's guides, from the top of the repository down to the working directory, without duplicates. */
export async function readGuides(files: Files, top: string): Promise<Guide[]> {
  const folders = ancestorsOf(files.root).filter((folder) => isInside(top, folder));
  const guides: Guide[] = [];
  for (const path of folders.reverse().flatMap((folder) => NAMES.map((name) => join(folder, name)))) {
    if (!existsSync(path)) continue;
    const name = relative(files.root, path);
    let text: string | undefined;
    try {
      const read = await files.read(files.readable(path), ({ bytes }) => bytes && cleanText(bytes));
      text = read?.trim() ?? '[This file is too large, or is not text.]';
    } catch (error) {
      if (!['not_found', 'not_a_file', 'hidden', 'link_loop'].includes(codeOf(error) ?? '')) throw error;
    }
    if (text && !guides.some((guide) => guide.text === text)) guides.push({ name, text });
  }
  return guides;
}
