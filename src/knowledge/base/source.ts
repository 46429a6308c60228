// The sources that a knowledge base holds, and the interface of a store for them.
import { isAbsolute, relative } from 'node:path';
import { hashOf } from '../../core/index.js';
import { isInside } from '../../workspace/index.js';

export interface Source {
  /** The file's path from the top of the project, or its absolute path if it lies outside the project. */
  name: string;
  /** The text that is searched and quoted. Its line numbers match the file's. */
  text: string;
  /** The SHA-256 of what a citation refers to: the file as UTF-8 with LF line ends, or a knowledge job's text. */
  hash: string;
  /** The hash of the file when it was read. It differs from `hash` once a job has revised the text, and is unset if a job wrote it. */
  fileHash?: string;
  /** When the source got this text, in ISO 8601. */
  date: string;
}

/** Each call takes effect wholly or not at all. */
export interface KnowledgeStore {
  list(): Promise<Source[]>;
  /** Replaces any source of the same name. */
  put(source: Source): Promise<void>;
  delete(name: string): Promise<void>;
}

/**
 * `changed` and `missing` are stale. `unchecked` means that the source has no file, or that its file cannot be read.
 */
export type Freshness = 'fresh' | 'changed' | 'missing' | 'unchecked';

export const sha256 = (text: string): string => hashOf(text, 64);

export const isRevised = ({ hash, fileHash }: Source): boolean => hash !== fileHash;

export const sourceName = (top: string, realPath: string): string =>
  isInside(top, realPath) ? relative(top, realPath) : realPath;

export const isWithin = (folder: string, name: string): boolean =>
  folder ? isInside(folder, name) : !isAbsolute(name);
