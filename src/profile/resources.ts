// A snapshot is a profile with every file that it names read into it, so that it runs the same anywhere.
import { realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import { codeOf, digestOf, LonghaulError, messageOf, parseOrThrow, sentence } from '../core/index.js';
import { readSkill, type Skill } from '../tools/index.js';
import { type DataFile, readDataFile, readText } from './load.js';
import type { Profile, Resource } from './profile.js';
import { profileSchema } from './schema.js';

const MAX_SUBAGENT_DEPTH = 4;
const MAX_SUBAGENTS = 200;
const MAX_CHARS = 32 * 1024 * 1024;

export interface Snapshot {
  profile: Profile;
  warnings: string[];
  /** The real paths that were read. */
  sources: { resources: string[]; subagents: string[] };
  /** The names under `tools`, at any depth. `placed` puts the file, line and field before a message. */
  namedTools: { name: string; placed: (message: string) => string }[];
}

/** Where in the tree of profiles and files the reading stands. */
interface Place {
  folder: string;
  file: Omit<DataFile<unknown>, 'value'> | undefined;
  /** The fields that lead here from the top of `file`. */
  within: PropertyKey[];
  /** The real paths of the files that lead here. */
  trail: string[];
  depth: number;
}

function problemAt({ file, within }: Place, fields: PropertyKey[], problem: string): string {
  const path = [...within, ...fields];
  const where = file ? `${file.path}, line ${file.lineOf(path)}` : 'The profile';
  return `${where}, ${path.join('.')}: ${problem}`;
}

const refusalAt = (...args: Parameters<typeof problemAt>) => new LonghaulError('invalid_profile', problemAt(...args));

const pathFrom = ({ folder }: Place, path: string) => resolve(folder, path.replace(/^~(?=\/)/, homedir));

const inline = (resource: Resource) => (typeof resource === 'object' && resource.kind === 'inline' ? [resource] : []);

class Reading {
  readonly warnings: string[] = [];
  readonly sources: Snapshot['sources'] = { resources: [], subagents: [] };
  readonly namedTools: Snapshot['namedTools'] = [];
  #subagents = 0;
  #chars = 0;

  async profile(given: Profile, place: Place): Promise<Profile> {
    const profile = { ...given };
    delete profile.$schema;
    if (place.within.length === 0) this.warnings.push(...(place.file?.warnings ?? []));
    const { resources, subagents, tools = {} } = given;
    for (const name of Object.keys(tools))
      this.namedTools.push({ name, placed: (message) => problemAt(place, ['tools', name], message) });
    if (resources) {
      profile.resources = { ...resources };
      for (const kind of ['skills', 'instructions'] as const)
        if (resources[kind]) profile.resources[kind] = await this.#resources(resources, kind, place);
    }
    if (subagents) {
      profile.subagents = {};
      for (const [name, subagent] of Object.entries(subagents))
        profile.subagents[name] = await this.#subagent(name, subagent, place);
    }
    return profile;
  }

  async #resources(all: NonNullable<Profile['resources']>, kind: 'skills' | 'instructions', place: Place) {
    const read: Resource[] = [];
    for (const [index, resource] of (all[kind] ?? []).entries()) {
      const { path, name } = typeof resource === 'string' ? { path: resource } : { path: undefined, ...resource };
      if (path === undefined) {
        read.push(resource);
        continue;
      }
      const at = ['resources', kind, index];
      const file = pathFrom(place, path);
      try {
        const found =
          kind === 'skills' ? await readSkill(file) : { name: basename(file), content: await readText(file) };
        this.sources.resources.push(await realpath(file));
        this.#chars += JSON.stringify(found).length;
        read.push({ kind: 'inline', ...found, name: name ?? found.name });
      } catch (error) {
        const problem = `Cannot use ${file}: ${sentence(messageOf(error))}`;
        if (all.failOnError !== false)
          throw refusalAt(place, at, `${problem} To go on without it, set resources.failOnError to false.`);
        this.warnings.push(problemAt(place, at, `${problem} It is left out.`));
      }
      if (this.#chars > MAX_CHARS) throw refusalAt(place, at, 'The resources come to more than 32 MB. Name fewer.');
    }
    return read;
  }

  async #subagent(name: string, subagent: Profile | string, place: Place): Promise<Profile> {
    const at = ['subagents', name];
    const depth = place.depth + 1;
    const path = typeof subagent === 'string' ? pathFrom(place, subagent) : '';
    const real = path && (await realpath(path).catch(() => path));
    if (place.trail.includes(real))
      throw refusalAt(place, at, `Subagents form a cycle: ${[...place.trail, real].join(' → ')}.`);
    if (depth > MAX_SUBAGENT_DEPTH) throw refusalAt(place, at, `Subagents may nest ${MAX_SUBAGENT_DEPTH} deep.`);
    if (++this.#subagents > MAX_SUBAGENTS)
      throw refusalAt(place, at, `There may be ${MAX_SUBAGENTS} subagents in all.`);
    if (typeof subagent !== 'string')
      return this.profile(subagent, { ...place, within: [...place.within, ...at], depth });

    const file = await readDataFile(path, profileSchema, 'profile').catch((error: unknown) => {
      throw codeOf(error) === 'invalid_profile' ? refusalAt(place, at, messageOf(error)) : error;
    });
    this.sources.subagents.push(real);
    return this.profile(file.value, { folder: dirname(path), file, within: [], trail: [...place.trail, real], depth });
  }
}

async function take(profile: Profile, place: Pick<Place, 'folder' | 'file' | 'trail'>): Promise<Snapshot> {
  const reading = new Reading();
  const { warnings, sources, namedTools } = reading;
  return { profile: await reading.profile(profile, { ...place, within: [], depth: 0 }), warnings, sources, namedTools };
}

/** Relative paths start at `folder`. */
export function snapshot(profile: Profile, folder: string): Promise<Snapshot> {
  const parsed = parseOrThrow(profileSchema, profile, 'invalid_profile', 'The profile');
  return take(parsed, { folder, file: undefined, trail: [] });
}

/** Relative paths start at the file's folder. */
export async function snapshotOfFile(file: DataFile<Profile>): Promise<Snapshot> {
  const real = await realpath(file.path);
  return take(file.value, { folder: dirname(resolve(file.path)), file, trail: [real] });
}

export const readProfile = async (path: string): Promise<Snapshot> =>
  snapshotOfFile(await readDataFile(path, profileSchema, 'profile'));

/** Reads a profile from JSON, YAML, or Markdown with front matter, together with every file that it names. */
export async function loadProfile(
  path: string,
  options: { onWarning?: (warning: string) => void } = {},
): Promise<Profile> {
  const { onWarning = (warning) => process.emitWarning(warning, 'LonghaulWarning') } = options;
  const { profile, warnings } = await readProfile(path);
  for (const warning of warnings) onWarning(warning);
  return profile;
}

/** The SHA-256 of the profile's snapshot as canonical JSON. Relative paths start at `folder`. */
export async function hashOfProfile(profile: Profile, folder = '.'): Promise<string> {
  return digestOf((await snapshot(profile, folder)).profile);
}

/** Of a snapshot. */
export const skillsOf = ({ resources }: Profile): Skill[] => (resources?.skills ?? []).flatMap(inline);

/** Of a snapshot: all that follows the system prompt. */
export const instructionsOf = ({ prompt, resources }: Profile): string[] => [
  ...[prompt?.instructions ?? []].flat(),
  ...(resources?.instructions ?? []).flatMap(inline).map(({ content }) => content.trim()),
];

/** Of a snapshot. */
export const subagentsOf = ({ subagents = {} }: Profile): Record<string, Profile> =>
  Object.fromEntries(
    Object.entries(subagents).flatMap(([name, one]) => (typeof one === 'string' ? [] : [[name, one]])),
  );
