// The profile that a search starts from, and what it would be under another text.
import { resolve } from 'node:path';
import { canonical } from '../../core/index.js';
import {
  type Profile,
  profileFields,
  readDataFile,
  type Snapshot,
  snapshot as snapshotOf,
  snapshotOfFile,
} from '../../profile/index.js';
import { liveFile, refusal, refuse } from './live-file.js';
import { rewrite } from './profile-text.js';
import type { Change } from './types.js';

export interface LiveProfile {
  /** Unset for a profile that is in no file. Its text is then JSON, and it has no changes. */
  path?: string;
  text: string;
  /** With the files that it names unread. */
  written: Profile;
  snapshot: Profile;
  /** The real paths of the files that it is read from. */
  files: string[];
  /** What the profile would say if it had this text. */
  parse(text: string): Promise<Profile>;
  /** Reads the files that a profile in its place names. */
  read(profile: Profile): Promise<Snapshot>;
  /** A text that is known to say `wanted`, and what exactly it says. */
  saying(wanted: Profile): Promise<{ text: string; written: Profile }>;
  changesTo(text: string): Change[];
}

/** The forms of a profile that mean the same become one. */
function meaningOf({ prompt, tools, ...rest }: Profile): string | undefined {
  const instructions = [prompt?.instructions ?? []].flat().join('\n\n');
  return canonical({ ...rest, tools: tools ?? {}, prompt: { ...prompt, instructions } });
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
  const file = path ? await liveFile(path) : undefined;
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
    async saying(wanted) {
      for (const depth of [Infinity, 2, 1]) {
        const edited = await rewrite(place, text, written, wanted, depth).catch(() => text);
        const said = await parse(edited).catch(() => undefined);
        if (said && meaningOf(said) === meaningOf(wanted)) return { text: edited, written: said };
      }
      throw refusal(`It cannot be written into ${place} without changing something else there.`);
    },
    changesTo: (after) => (file ? [file.changeTo(after)] : []),
  };
}
