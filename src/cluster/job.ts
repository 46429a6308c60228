// A turn as plain JSON: all that another process needs in order to send the very same bytes to the model.
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { z } from 'zod';
import { outputOf, type RunRequest, startsTurn } from '../agent/run-request.js';
import { withSecretsIn, withSecretsOf } from '../agent/secrets/secrets.js';
import { asStored, type Conversation } from '../conversation/conversation.js';
import { configFolder, field, LonghaulError, scrub, stateFolder } from '../core/index.js';
import type { StreamInfo } from '../journal/index.js';
import type { Circumstances, Host } from '../runtime/prepare-turn.js';
import { type Holdings, type Lineage, type Tree, treeOf } from '../workers/inheritance.js';
import { folderOf } from '../workspace/index.js';

const FORMAT = 1;

type Shared = 'defaults' | 'defaultModel' | 'prices' | 'skillFolders' | 'memoryFolder' | 'copiesFolder' | 'hidden';

interface Descent extends Omit<Lineage, 'tree' | 'holdings'> {
  root: StreamInfo;
  limits: Tree['limits'];
  holdings: Omit<Holdings, 'tools' | 'models'> & { tools?: string[]; models?: string[] };
}

export interface Terms {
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
  host: Pick<Host, Shared> & { tools: string[] };
  lineage?: Descent;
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
export function tieOf(
  host: Host,
  { output, profile, check }: RunRequest,
  { lineage }: Circumstances,
): string | undefined {
  if (output instanceof z.ZodType && runsCode(output)) return 'its output schema has a refinement or a transform';
  if (typeof check === 'string' && scrub(check, host.keys) !== check)
    return 'its check holds a secret, which must not be stored';
  const profiles = [host.defaults, profile, lineage?.holdings.rules];
  return JSON.stringify(asStored(profiles, host.keys)) === JSON.stringify(profiles)
    ? undefined
    : 'its profile holds a key, which must not be stored. Name a variable in its place';
}

export function termsOf(host: Host, { info, state }: Conversation, request: RunRequest, given: Circumstances): Terms {
  const { digest, approve, lineage, warnings = [] } = given;
  const { env, defaults, prices, skillFolders, memoryFolder, copiesFolder } = host;
  const { tree, holdings, ...descent } = lineage ?? {};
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
    host: {
      defaults,
      prices,
      skillFolders,
      memoryFolder,
      copiesFolder,
      defaultModel: host.defaultModel ?? (env.LONGHAUL_MODEL || undefined),
      hidden: [...new Set([...host.hidden, stateFolder(env), configFolder(env)])],
      tools: host.tools.map(({ name }) => name),
    },
    lineage:
      tree &&
      holdings &&
      ({
        ...descent,
        root: tree.root,
        limits: tree.limits,
        holdings: {
          ...holdings,
          tools: holdings.tools && [...holdings.tools],
          models: holdings.models && [...holdings.models],
        },
      } as Descent),
  };
}

/** The host with the turn's secrets among its keys. A worker in a copy has those of its run's folder too. */
export async function withSecretsOfTurn(own: Host, { request, host, lineage }: Terms): Promise<Host> {
  const { workspace, profile } = request;
  const root = lineage?.root.folder ?? workspace?.root;
  const { keys } = withSecretsOf({ ...own, defaults: host.defaults }, profile);
  // A folder that is missing here is reported when the turn is unpacked.
  return withSecretsIn({ ...own, keys }, root && existsSync(root) ? { ...workspace, root } : undefined);
}

/** Throws unless this process can run the turn as its sender would have. */
export async function unpack(own: Host, terms: Terms): Promise<{ host: Host; request: RunRequest }> {
  const here = `The worker process on ${hostname()}`;
  if (terms.format > FORMAT) throw new LonghaulError('newer_format', `${here} is an older Longhaul. Upgrade it.`);
  const { workspace } = terms.request;
  if (workspace && !existsSync(workspace.root))
    throw new LonghaulError(
      'workspace_not_shared',
      `${here} cannot see ${workspace.root}. Put the workspace and LONGHAUL_HOME on a file system that every machine mounts at the same path.`,
    );

  const { name = '', config } = workspace?.fittings?.kit ?? {};
  const { tools: fitted = [], checks = {}, observer } = (await own.kits[name]?.(config, own)) ?? {};
  const tools = terms.host.tools.map((wanted) => {
    const tool = [...fitted, ...own.tools].find((each) => each.name === wanted);
    if (tool) return tool;
    throw new LonghaulError('unknown_tool', `${here} has no tool ${wanted}. Start it with a module that exports it.`);
  });
  const host: Host = {
    ...own,
    ...terms.host,
    memoryFolder: terms.host.memoryFolder,
    defaultModel: terms.host.defaultModel ?? own.defaultModel,
    prices: { ...own.prices, ...terms.host.prices },
    hidden: [...own.hidden, ...terms.host.hidden],
    tools,
    checks: new Map([...own.checks, ...Object.entries(checks)]),
  };
  const fittings = workspace?.fittings && { ...workspace.fittings, observer };
  return {
    host,
    request: { ...terms.request, workspace: workspace && { ...workspace, fittings } },
  };
}

export function lineageOf(host: Host, { lineage }: Terms, relay: Tree['relay']): Lineage | undefined {
  if (!lineage) return undefined;
  const { root, limits, holdings, ...descent } = lineage;
  const { tools, models } = holdings;
  return {
    ...descent,
    tree: treeOf(host, root, limits, relay),
    holdings: { ...holdings, tools: tools && new Set(tools), models: models && new Set(models) },
  };
}
