// All that produces a score besides the variant and the case, and whether a digest can cover it.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, join, resolve } from 'node:path';
import { isScript, scriptsNamedIn } from '../../agent/index.js';
import { attempt, digestOf, type Env, field } from '../../core/index.js';
import { type Profile, subagentsOf } from '../../profile/index.js';
import type { RuntimeOptions } from '../../runtime/index.js';
import { gatherSkills, resolvedServer } from '../../tools/index.js';
import { folderOf, projectFoldersOf } from '../../workspace/index.js';
import { digestOfCode, MODULE } from './code-files.js';
import { holdingsOf } from './digests.js';
import { readFiles } from './files.js';
import type { Case, EvalOptions, Files, Suite } from './types.js';

const HOOKS_FOLDER = '.longhaul/hooks';

const withSubagents = (profile: Profile): Profile[] => [
  profile,
  ...Object.values(subagentsOf(profile)).flatMap(withSubagents),
];

const hookCommandsOf = (profiles: readonly Profile[]): string[] =>
  profiles
    .flatMap(withSubagents)
    .flatMap(({ hooks = {} }) => Object.values(hooks).flatMap((list) => list ?? []))
    .map(({ command }) => command);

const serversOf = (profiles: readonly Profile[]) =>
  profiles
    .flatMap(withSubagents)
    .flatMap(({ mcp = {} }) => Object.values(mcp))
    .filter(({ disabled }) => !disabled);

/** The project's hook scripts, if any hook names their folder. An attempt's workspace needs its own copy of them. */
export async function hookFilesFor(profiles: readonly Profile[]): Promise<Files> {
  if (!hookCommandsOf(profiles).some((command) => command.includes(HOOKS_FOLDER))) return {};
  const folder = projectFoldersOf(folderOf('.'))
    .map((project) => join(project, HOOKS_FOLDER))
    .find(existsSync);
  const files = folder ? await readFiles(folder, new Set()) : {};
  return Object.fromEntries(Object.entries(files).map(([path, content]) => [`${HOOKS_FOLDER}/${path}`, content]));
}

function serverScriptsOf(profiles: readonly Profile[], env: Env): string[] {
  return serversOf(profiles).flatMap((server) => {
    const { command, args = [], cwd = '/' } = attempt(() => resolvedServer(server, env)) ?? server;
    return [command ?? [], args]
      .flat()
      .map((word) => resolve(cwd, word))
      .filter(isScript);
  });
}

/** The scripts that these profiles' hooks and MCP servers run, as far as their commands show. */
export const digestOfScripts = (profiles: readonly Profile[], env: Env): string =>
  digestOfCode([
    ...hookCommandsOf(profiles).flatMap((command) => scriptsNamedIn(command, env)),
    ...serverScriptsOf(profiles, env),
  ]);

const hasFunctions = ({ environment, graders = [] }: Case): boolean =>
  environment !== undefined || graders.some((grader) => typeof grader === 'function');

const graderScriptsOf = ({ graders = [] }: Case, env: Env): string[] =>
  graders.flatMap((grader) => ('command' in grader ? scriptsNamedIn(grader.command, env) : []));

/** The code of the suite's graders and environments that lies outside its cases. */
export function digestOfGraders({ cases, path }: Pick<Suite, 'cases' | 'path'>, env: Env): (one: Case) => string {
  const inFolder = ['ts', 'mts', 'js', 'mjs'].map((ending) => join(path ?? '', `suite.${ending}`));
  const modules = path ? [path, ...inFolder].filter((file) => MODULE.test(file) && existsSync(file)) : [];
  const module = cases.some(hasFunctions) ? digestOfCode(modules) : '';
  return (one) => (hasFunctions(one) ? module : '') + digestOfCode(graderScriptsOf(one, env));
}

async function skillFilesOf({ skills: folders = [] }: RuntimeOptions): Promise<string[]> {
  const { skills } = await gatherSkills([], folders.filter(isAbsolute));
  const paths: string[] = [];
  for (const skill of skills) paths.push(...(await skill.paths()).map((path) => join(skill.folder ?? '', path)));
  return paths;
}

/** Longhaul's version, the settings and the user's code, and what attempts are allowed to do. */
export async function digestOfSetting(options: EvalOptions, variants: readonly Profile[] = []): Promise<string> {
  const { runtime = {}, approve, settingsFiles = [] } = options;
  const { env = process.env, defaults = {}, tools = [], checks = {}, prices = {} } = runtime;
  const profiles = [defaults, ...variants];
  return digestOf({
    version: field(createRequire(import.meta.url)('longhaul/package.json'), 'version'),
    held: await holdingsOf(runtime),
    tools: tools.map(({ effect, needsApproval, resultType, source }) => [effect, needsApproval, resultType, source]),
    checks: Object.entries(checks).map(([name, check]) => [name, check.toString()]),
    approve: approve?.toString(),
    prices,
    code: digestOfCode([...settingsFiles.filter((path) => MODULE.test(path)), ...(await skillFilesOf(runtime))]),
    scripts: digestOfScripts(profiles, env),
    hookFiles: await hookFilesFor(profiles),
    allowEffects: options.allowEffects === true,
    allowNetwork: options.allowNetwork === true,
    ...(options.allowEffects && options.passEnv?.length && { passEnv: options.passEnv }),
  });
}

/**
 * Whether a score rests on something that no digest covers. A function may close over anything, and a script or a
 * server may read anything. `used` are the tools that the attempt ran: one that never ran counts only as it is described.
 */
export function isUnrepeatable(
  { runtime = {}, allowEffects, allowNetwork }: Pick<EvalOptions, 'runtime' | 'allowEffects' | 'allowNetwork'>,
  { profile, one, used }: { profile: Profile; one: Case; used: ReadonlySet<string> },
): boolean {
  const { env = process.env, defaults = {}, tools = [], checks = {}, codeRunner } = runtime;
  return (
    Boolean(allowEffects || allowNetwork) ||
    hasFunctions(one) ||
    graderScriptsOf(one, env).length > 0 ||
    hookCommandsOf([defaults, profile]).length > 0 ||
    serversOf([defaults, profile]).length > 0 ||
    tools.some(({ name, source }) => source !== undefined && used.has(name)) ||
    (Object.keys(checks).length > 0 && used.has('spawn_worker')) ||
    (codeRunner !== undefined && used.has('run_code'))
  );
}
