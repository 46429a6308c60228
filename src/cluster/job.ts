// A turn as plain JSON: all that another process needs in order to send the very same bytes to the model.
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { z } from 'zod';
import {
  type Capabilities,
  outputOf,
  type ParentScope,
  type RunRequest,
  type RunScope,
  type Services,
  type StartOptions,
  startsTurn,
  withSecretsIn,
  withSecretsOf,
} from '../agent/index.js';
import { asStored, type Conversation } from '../conversation/index.js';
import { configFolder, field, LonghaulError, scrub, stateFolder } from '../core/index.js';
import type { StreamInfo } from '../journal/index.js';
import { createRunScope } from '../workers/index.js';
import { folderOf } from '../workspace/index.js';

const FORMAT = 1;

type Shared = 'defaults' | 'defaultModel' | 'prices' | 'skillFolders' | 'memoryFolder' | 'copiesFolder' | 'hidden';

interface SerializedScope extends Omit<ParentScope, 'runScope' | 'capabilities'> {
  root: StreamInfo;
  limits: RunScope['limits'];
  capabilities: Omit<Capabilities, 'tools' | 'models'> & { tools?: string[]; models?: string[] };
}

export interface TurnJob {
  format: number;
  info: StreamInfo;
  request: RunRequest;
  digest: string;
  /** Which of the conversation's turns this is, and how long its stream was when the turn was sent. */
  turn: number;
  from: number;
  /** `ask` is a function in the sender's process. */
  approve?: 'ask' | 'wait' | 'park';
  warnings: string[];
  services: Pick<Services, Shared> & { tools: string[] };
  parentScope?: SerializedScope;
}

/** Whether the schema checks or changes anything that its JSON Schema would not. */
function runsCode(schema: z.ZodType): boolean {
  let found = false;
  z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema }) {
      const { def } = zodSchema._zod;
      const kinds = [def.type, ...(def.checks ?? []).map((check) => check._zod.def.check)];
      found ||= field(def, 'coerce') === true || kinds.some((kind) => /^(pipe|catch|custom|overwrite)$/.test(kind));
    },
  });
  return found;
}

/** Why the turn can run only in this process, if it can. */
export function whyNotRemote(
  services: Services,
  { output, profile, check }: RunRequest,
  { parentScope }: StartOptions,
): string | undefined {
  if (output instanceof z.ZodType && runsCode(output)) return 'its output schema has a refinement or a transform';
  if (typeof check === 'string' && scrub(check, services.keys) !== check)
    return 'its check holds a secret, which must not be stored';
  const profiles = [services.defaults, profile, parentScope?.capabilities.rules];
  return JSON.stringify(asStored(profiles, services.keys)) === JSON.stringify(profiles)
    ? undefined
    : 'its profile holds a key, which must not be stored. Name a variable in its place';
}

export function serializeTurn(
  services: Services,
  { info, state }: Conversation,
  request: RunRequest,
  given: StartOptions,
): TurnJob {
  const { digest, approve, parentScope, warnings = [] } = given;
  const { env, defaults, prices, skillFolders, memoryFolder, copiesFolder } = services;
  const { runScope, capabilities, ...descent } = parentScope ?? {};
  return {
    format: FORMAT,
    info,
    request: {
      ...request,
      output: outputOf(request.output)?.json,
      workspace: request.workspace && { ...request.workspace, root: folderOf(request.workspace.root) },
    },
    digest,
    turn: state.turns + Number(startsTurn(request, state)),
    from: state.seq,
    approve: typeof approve === 'function' ? 'ask' : approve,
    warnings,
    services: {
      defaults,
      prices,
      skillFolders,
      memoryFolder,
      copiesFolder,
      defaultModel: services.defaultModel ?? (env.LONGHAUL_MODEL || undefined),
      hidden: [...new Set([...services.hidden, stateFolder(env), configFolder(env)])],
      tools: services.tools.map(({ name }) => name),
    },
    parentScope:
      runScope &&
      capabilities &&
      ({
        ...descent,
        root: runScope.root,
        limits: runScope.limits,
        capabilities: {
          ...capabilities,
          tools: capabilities.tools && [...capabilities.tools],
          models: capabilities.models && [...capabilities.models],
        },
      } as SerializedScope),
  };
}

/** The host with the turn's secrets among its keys. A worker in a copy has those of its run's folder too. */
export async function withSecretsOfTurn(own: Services, { request, services, parentScope }: TurnJob): Promise<Services> {
  const { workspace, profile } = request;
  const root = parentScope?.root.folder ?? workspace?.root;
  const { keys } = withSecretsOf({ ...own, defaults: services.defaults }, profile);
  // A folder that is missing here is reported when the turn is unpacked.
  return withSecretsIn({ ...own, keys }, root && existsSync(root) ? { ...workspace, root } : undefined);
}

/** Throws unless this process can run the turn as its sender would have. */
export async function deserializeTurn(
  own: Services,
  terms: TurnJob,
): Promise<{ services: Services; request: RunRequest }> {
  const here = `The worker process on ${hostname()}`;
  if (terms.format > FORMAT) throw new LonghaulError('newer_format', `${here} is an older Longhaul. Upgrade it.`);
  const { workspace } = terms.request;
  if (workspace && !existsSync(workspace.root))
    throw new LonghaulError(
      'workspace_not_shared',
      `${here} cannot see ${workspace.root}. Put the workspace and LONGHAUL_HOME on a file system that every machine mounts at the same path.`,
    );

  const { name = '', config } = workspace?.extensions?.factory ?? {};
  const { tools: fitted = [], checks = {}, observer } = (await own.extensionFactories[name]?.(config, own)) ?? {};
  const tools = terms.services.tools.map((wanted) => {
    const tool = [...fitted, ...own.tools].find((each) => each.name === wanted);
    if (tool) return tool;
    throw new LonghaulError('unknown_tool', `${here} has no tool ${wanted}. Start it with a module that exports it.`);
  });
  const services: Services = {
    ...own,
    ...terms.services,
    memoryFolder: terms.services.memoryFolder,
    defaultModel: terms.services.defaultModel ?? own.defaultModel,
    prices: { ...own.prices, ...terms.services.prices },
    hidden: [...own.hidden, ...terms.services.hidden],
    tools,
    checks: new Map([...own.checks, ...Object.entries(checks)]),
  };
  const extensions = workspace?.extensions && { ...workspace.extensions, observer };
  return {
    services,
    request: { ...terms.request, workspace: workspace && { ...workspace, extensions } },
  };
}

export function deserializeScope(
  services: Services,
  { parentScope }: TurnJob,
  relay: RunScope['relay'],
): ParentScope | undefined {
  if (!parentScope) return undefined;
  const { root, limits, capabilities, ...descent } = parentScope;
  const { tools, models } = capabilities;
  return {
    ...descent,
    runScope: createRunScope(services, root, limits, relay),
    capabilities: { ...capabilities, tools: tools && new Set(tools), models: models && new Set(models) },
  };
}
