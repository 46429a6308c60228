// Opens the profile that a search starts from, and works out what it would be if its text changed.
import { resolve } from 'node:path';
import { canonicalJson } from '../../core/index.js';
import {
  type Profile,
  profileFields,
  readDataFile,
  type Snapshot,
  snapshot as snapshotOf,
  snapshotOfFile,
} from '../../profile/index.js';
import { readLiveFile, refusal, refuse } from './live-file.js';
import { rewrite } from './profile-text.js';
import type { Change } from './types.js';

export interface LiveProfile {
  /**
   * The path is unset for a profile that is not in a file. Its `text` is then JSON, and `changesTo` returns nothing.
   */
  path?: string;
  text: string;
  /** The profile as it is written, before the files that it names are read. */
  written: Profile;
  snapshot: Profile;
  /** The real paths of the files that the profile is read from. */
  files: string[];
  /** Parses `text` as if it were the profile's file. */
  parse(text: string): Promise<Profile>;
  /** Reads the files that `profile` names, as if it were stored where this profile is. */
  read(profile: Profile): Promise<Snapshot>;
  /**
   * Edits the profile's text until it means the same as `wanted`. Returns the new text, and what that text parses to.
   */
  rewriteAs(wanted: Profile): Promise<{ text: string; written: Profile }>;
  changesTo(text: string): Change[];
}

/** Gives the same string for profiles that are written differently but mean the same. */
function normalized({ prompt, tools, ...rest }: Profile): string | undefined {
  const instructions = [prompt?.instructions ?? []].flat().join('\n\n');
  return canonicalJson({ ...rest, tools: tools ?? {}, prompt: { ...prompt, instructions } });
}

/** The profile's file as it would be read if it held `text`. */
export const profileFileWith = (path: string, text: string) =>
  readDataFile(path, profileFields, 'profile', text).catch(refuse);

export async function openProfile(given: Profile | string): Promise<LiveProfile> {
  const path = typeof given === 'string' ? resolve(given) : undefined;
  const place = path ?? resolve('profile.json');
  const parse = async (text: string) => (await profileFileWith(place, text)).value;
  const json = JSON.stringify(given, null, 2);
  const data = path ? await readDataFile(path, profileFields, 'profile') : undefined;
  const file = path ? await readLiveFile(path) : undefined;
  const [text, written] = [file?.text ?? json, data?.value ?? (await parse(json))];
  const read = (value: Profile) => (data ? snapshotOfFile({ ...data, value }) : snapshotOf(value, '.'));
  const { profile: snapshot, sources } = await read(written);
  return {
    path,
    text,
    written,
    snapshot,
    files: [...(file ? [file.changeTo(text).path] : []), ...sources.resources, ...sources.subagents],
    parse,
    read,
    async rewriteAs(wanted) {
      for (const depth of [Infinity, 2, 1]) {
        const edited = await rewrite(place, text, written, wanted, depth).catch(() => text);
        const said = await parse(edited).catch(() => undefined);
        if (said && normalized(said) === normalized(wanted)) return { text: edited, written: said };
      }
      throw refusal(`It cannot be written into ${place} without changing something else there.`);
    },
    changesTo: (after) => (file ? [file.changeTo(after)] : []),
  };
}
