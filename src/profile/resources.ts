// A snapshot is a profile with every file that it names read into it, so that it runs the same anywhere.
import { realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, resolve } from 'node:path';
import { codeOf, hashJson, LonghaulError, messageOf, parseOrThrow, sentence } from '../core/index.js';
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
  /** The names under `tools`, at any depth. `placed` prefixes a message with the name's file, line and field. */
  namedTools: { name: string; placed: (message: string) => string }[];
}

/** The reader's position in the tree of profiles and files. */
interface Position {
  folder: string;
  file: Omit<DataFile<unknown>, 'value'> | undefined;
  /** The fields that lead here from the top of `file`. */
  within: PropertyKey[];
  /** The real paths of the files that lead here. */
  trail: string[];
  depth: number;
}

function problemAt({ file, within }: Position, fields: PropertyKey[], problem: string): string {
  const path = [...within, ...fields];
  const where = file ? `${file.path}, line ${file.lineOf(path)}` : 'The profile';
  return `${where}, ${path.join('.')}: ${problem}`;
}

const refusalAt = (...args: Parameters<typeof problemAt>) => new LonghaulError('invalid_profile', problemAt(...args));

const pathFrom = ({ folder }: Position, path: string) => resolve(folder, path.replace(/^~(?=\/)/, homedir));

const inline = (resource: Resource) => (typeof resource === 'object' && resource.kind === 'inline' ? [resource] : []);

class SnapshotReader {
  readonly warnings: string[] = [];
  readonly sources: Snapshot['sources'] = { resources: [], subagents: [] };
  readonly namedTools: Snapshot['namedTools'] = [];
  #subagents = 0;
  #chars = 0;

  async profile(given: Profile, position: Position): Promise<Profile> {
    const profile = { ...given };
    delete profile.$schema;
    if (position.within.length === 0) this.warnings.push(...(position.file?.warnings ?? []));
    const { resources, subagents, tools = {} } = given;
    for (const name of Object.keys(tools))
      this.namedTools.push({ name, placed: (message) => problemAt(position, ['tools', name], message) });
    if (resources) {
      profile.resources = { ...resources };
      for (const kind of ['skills', 'instructions'] as const)
        if (resources[kind]) profile.resources[kind] = await this.#readResources(resources, kind, position);
    }
    if (subagents) {
      profile.subagents = {};
      for (const [name, subagent] of Object.entries(subagents))
        profile.subagents[name] = await this.#readSubagent(name, subagent, position);
    }
    return profile;
  }

  async #readResources(all: NonNullable<Profile['resources']>, kind: 'skills' | 'instructions', position: Position) {
    const read: Resource[] = [];
    for (const [index, resource] of (all[kind] ?? []).entries()) {
      const { path, name } = typeof resource === 'string' ? { path: resource } : { path: undefined, ...resource };
      if (path === undefined) {
        read.push(resource);
        continue;
      }
      const at = ['resources', kind, index];
      const file = pathFrom(position, path);
      try {
        const found =
          kind === 'skills' ? await readSkill(file) : { name: basename(file), content: await readText(file) };
        this.sources.resources.push(await realpath(file));
        this.#chars += JSON.stringify(found).length;
        read.push({ kind: 'inline', ...found, name: name ?? found.name });
      } catch (error) {
        const problem = `Cannot use ${file}: ${sentence(messageOf(error))}`;
        if (all.failOnError !== false)
          throw refusalAt(position, at, `${problem} To go on without it, set resources.failOnError to false.`);
        this.warnings.push(problemAt(position, at, `${problem} It is left out.`));
      }
      if (this.#chars > MAX_CHARS) throw refusalAt(position, at, 'The resources come to more than 32 MB. Name fewer.');
    }
    return read;
  }

  async #readSubagent(name: string, subagent: Profile | string, position: Position): Promise<Profile> {
    const at = ['subagents', name];
    const depth = position.depth + 1;
    const path = typeof subagent === 'string' ? pathFrom(position, subagent) : '';
    const real = path && (await realpath(path).catch(() => path));
    if (position.trail.includes(real))
      throw refusalAt(position, at, `Subagents form a cycle: ${[...position.trail, real].join(' → ')}.`);
    if (depth > MAX_SUBAGENT_DEPTH) throw refusalAt(position, at, `Subagents may nest ${MAX_SUBAGENT_DEPTH} deep.`);
    if (++this.#subagents > MAX_SUBAGENTS)
      throw refusalAt(position, at, `There may be ${MAX_SUBAGENTS} subagents in all.`);
    if (typeof subagent !== 'string')
      return this.profile(subagent, { ...position, within: [...position.within, ...at], depth });

    const file = await readDataFile(path, profileSchema, 'profile').catch((error: unknown) => {
      throw codeOf(error) === 'invalid_profile' ? refusalAt(position, at, messageOf(error)) : error;
    });
    this.sources.subagents.push(real);
    return this.profile(file.value, {
      folder: dirname(path),
      file,
      within: [],
      trail: [...position.trail, real],
      depth,
    });
  }
}

async function takeSnapshot(
  profile: Profile,
  position: Pick<Position, 'folder' | 'file' | 'trail'>,
): Promise<Snapshot> {
  const reader = new SnapshotReader();
  const { warnings, sources, namedTools } = reader;
  return {
    profile: await reader.profile(profile, { ...position, within: [], depth: 0 }),
    warnings,
    sources,
    namedTools,
  };
}

/** Relative paths start at `folder`. */
export function snapshot(profile: Profile, folder: string): Promise<Snapshot> {
  const parsed = parseOrThrow(profileSchema, profile, 'invalid_profile', 'The profile');
  return takeSnapshot(parsed, { folder, file: undefined, trail: [] });
}

/** Relative paths start at the file's folder. */
export async function snapshotOfFile(file: DataFile<Profile>): Promise<Snapshot> {
  const real = await realpath(file.path);
  return takeSnapshot(file.value, { folder: dirname(resolve(file.path)), file, trail: [real] });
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
  return hashJson((await snapshot(profile, folder)).profile);
}

/** Returns the skills of a snapshot. */
export const skillsOf = ({ resources }: Profile): Skill[] => (resources?.skills ?? []).flatMap(inline);

/** Returns all the instructions of a snapshot, which follow the system prompt. */
export const instructionsOf = ({ prompt, resources }: Profile): string[] => [
  ...[prompt?.instructions ?? []].flat(),
  ...(resources?.instructions ?? []).flatMap(inline).map(({ content }) => content.trim()),
];

/** Returns the subagents of a snapshot. */
export const subagentsOf = ({ subagents = {} }: Profile): Record<string, Profile> =>
  Object.fromEntries(
    Object.entries(subagents).flatMap(([name, one]) => (typeof one === 'string' ? [] : [[name, one]])),
  );
