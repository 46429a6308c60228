// Loads the settings for a run in this folder, and layers them: the user's, then the project's, then the profile.
import { existsSync } from 'node:fs';
import { basename, extname, join, resolve } from 'node:path';
import { configFolder, type Env, homeFolder, LonghaulError } from '../../core/index.js';
import { mergeProfiles, type Profile, readProfile, readText, type Snapshot } from '../../profile/index.js';
import { type RuntimeOptions, requireKnownTools } from '../../runtime/index.js';
import { isInside, projectFoldersOf, realPathOf } from '../../workspace/index.js';
import {
  type Layer,
  listProfiles,
  loadProjectProfile,
  loadProjectSettings,
  PROFILE_ENDINGS,
  type ProjectLayer,
  profileFoldersOf,
} from './project.js';
import { findFile, loadUserSettings } from './user.js';

export interface Settings {
  options: Pick<RuntimeOptions, 'model' | 'models' | 'prices' | 'tools'> & { defaults: Profile; skills: string[] };
  profile: Profile | undefined;
  /** The user's files that were read. */
  files: string[];
  /** Files in the working directory that decide what the agent may do. The agent must not change them. */
  readOnly: string[];
  /** The variables that commands receive even though they hold secrets. */
  passEnv: string[];
  warnings: string[];
}

type TrustCheck = (layer: ProjectLayer) => Promise<boolean>;

const SKILL_FOLDERS = ['.longhaul/skills', '.agents/skills', '.claude/skills'];
const CLAUDE_SETTINGS = ['.claude/settings.json', '.claude/settings.local.json'];

const skillFoldersIn = (folder: string) => SKILL_FOLDERS.map((name) => join(folder, name));

async function applyTrust(layer: ProjectLayer, isTrusted: TrustCheck): Promise<Layer> {
  if (await isTrusted(layer)) return layer;
  const { harmless: profile, warnings } = layer;
  const namedTools = layer.namedTools.filter(({ name }) => name in (profile.tools ?? {}));
  return { profile, warnings, namedTools, sources: { resources: [], subagents: [] } };
}

/**
 * A path is the user's own choice, and needs no trust. A bare name is looked up among the user's profiles first, so
 * that a project cannot shadow one of them.
 */
export function findProfile(given: string, folders: readonly string[], env: Env): { path: string; project?: string } {
  const asPath = { path: resolve(folders[0] ?? '.', given) };
  if (!/^[\w-]+$/.test(given)) return asPath;
  const own = [join(configFolder(env), 'profiles'), join(homeFolder(env), '.claude/agents')];
  const places = [
    ...own.map((folder) => ({ folder, project: undefined })),
    ...folders.flatMap((project) => profileFoldersOf(project).map((folder) => ({ folder, project }))),
  ];
  for (const { folder, project } of places) {
    const path = findFile(folder, given, PROFILE_ENDINGS);
    if (path) return { path, project };
  }
  if (existsSync(asPath.path)) return asPath;
  const names = places.flatMap(({ folder }) => listProfiles(folder)).map((path) => basename(path, extname(path)));
  const choice = names.length ? `Choose from ${[...new Set(names)].join(', ')}, or give a path.` : 'Give a path.';
  const where = places.map(({ folder }) => folder).join(' or ');
  throw new LonghaulError('invalid_profile', `There is no profile named ${given} in ${where}. ${choice}`);
}

/** Warns that Claude Code's deny rules do not apply. A user who moves a project over might otherwise rely on them. */
async function warnOfIgnoredDenials(folders: readonly string[]): Promise<string[]> {
  const warnings: string[] = [];
  for (const path of new Set(folders.flatMap((folder) => CLAUDE_SETTINGS.map((name) => join(folder, name))))) {
    if (existsSync(path) && /"deny"\s*:\s*\[\s*"/.test(await readText(path).catch(() => '')))
      warnings.push(
        `The deny rules in ${path} do not apply here. Write them in .longhaul/settings.yaml, as in permissions: {read_file: {.env: deny}}.`,
      );
  }
  return warnings;
}

/** A tool costs tokens in every request, so this one is added only if a knowledge base exists or a profile names it. */
async function withKnowledge(
  tools: Settings['options']['tools'],
  layers: readonly Snapshot[],
  { root, env }: { root: string; env: Env },
): Promise<Settings['options']['tools']> {
  const isKnowledgeSearch = ({ name }: { name: string }) => name === 'knowledge_search';
  const isNamed = layers.some(({ namedTools }) => namedTools.some(isKnowledgeSearch));
  const mayExist = projectFoldersOf(root).some((folder) => existsSync(join(folder, '.longhaul/knowledge')));
  if (tools?.some(isKnowledgeSearch) || !(isNamed || mayExist)) return tools;
  const { findKnowledgeRoot, knowledgeSearchTool } = await import('../../knowledge/base/index.js');
  return isNamed || findKnowledgeRoot(root) ? [...(tools ?? []), knowledgeSearchTool({ env })] : tools;
}

/**
 * `root` must be a real path. `isTrusted` says whether a project's layer applies in full, or only its harmless part.
 */
export async function loadSettings(
  flags: { settings?: string; profile?: string },
  { root, env, isTrusted }: { root: string; env: Env; isTrusted: TrustCheck },
): Promise<Settings> {
  const folders = projectFoldersOf(root);
  const user = await loadUserSettings(flags.settings ?? env.LONGHAUL_SETTINGS, env);
  const layers: Layer[] = user.snapshot ? [{ ...user.snapshot, passEnv: user.passEnv }] : [];
  let hasRules = user.snapshot?.profile.permissions !== undefined;
  for (const folder of folders.toReversed()) {
    const layer = await loadProjectSettings(folder);
    hasRules ||= layer?.profile.permissions !== undefined;
    if (layer) layers.push(await applyTrust(layer, isTrusted));
  }
  const found = flags.profile ? findProfile(flags.profile, folders, env) : undefined;
  const own =
    found &&
    (await (found.project
      ? applyTrust(await loadProjectProfile(found.project, found.path), isTrusted)
      : readProfile(found.path)));

  const all = own ? [...layers, own] : layers;
  const tools = await withKnowledge(user.options.tools, all, { root, env });
  requireKnownTools(all, tools ?? []);
  const files = [...user.files, ...(found && !found.project ? [found.path] : [])];
  const skills = [
    ...folders.flatMap(skillFoldersIn),
    join(configFolder(env), 'skills'),
    ...skillFoldersIn(homeFolder(env)),
  ];
  return {
    options: {
      ...user.options,
      tools,
      defaults: layers.map(({ profile }) => profile).reduce(mergeProfiles, {}),
      skills,
    },
    profile: own?.profile,
    files,
    readOnly: [...new Set([...files, ...(found ? [found.path] : [])])]
      .map((path) => realPathOf(path))
      .concat(all.flatMap(({ sources }) => sources.subagents))
      .filter((path) => isInside(root, path) && !isInside(realPathOf(configFolder(env)), path)),
    passEnv: layers.flatMap(({ passEnv = [] }) => passEnv),
    warnings: [
      ...all.flatMap(({ warnings }) => warnings),
      ...(hasRules ? [] : await warnOfIgnoredDenials([...folders, homeFolder(env)])),
    ],
  };
}
