// Turns a request's names into the things that a turn works with. Every configuration error surfaces here, before any record.
import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { Opening } from '../agent/begin.js';
import type { Approver } from '../agent/calls/approval.js';
import { checkFolderOf } from '../agent/checks/store.js';
import { setupOf } from '../agent/prompt/setup.js';
import type { FirstWriters } from '../agent/request/cache-warmup.js';
import { outputOf, type RunRequest, startsTurn } from '../agent/run-request.js';
import { type Place, Seat } from '../agent/slot.js';
import type { CheckFunction, Turn } from '../agent/turn.js';
import type { Cluster } from '../cluster/connection.js';
import { asStored, type Conversation, type Storage } from '../conversation/conversation.js';
import type { Drafts } from '../conversation/drafts.js';
import { accountsOf } from '../conversation/ledger.js';
import type { State, TurnState } from '../conversation/state.js';
import type { CrashPoint } from '../core/crash-points.js';
import { canonical, codeOf, LonghaulError, secondsFrom } from '../core/index.js';
import type { Budget } from '../journal/index.js';
import { defaultModelName, type ModelSources, resolveModel } from '../model/index.js';
import { layered } from '../profile/merge.js';
import { deniedReadsOf } from '../profile/permissions/rules.js';
import { type Profile, profileSchema } from '../profile/profile.js';
import { type CodeRunner, Confiner, DEFAULT_PATIENCE_SECS, type McpServers, type Tool } from '../tools/index.js';
import { type Lineage, treeUnder } from '../workers/inheritance.js';
import { leadOf, withCoordination, withoutPrefix } from '../workers/lead.js';
import { Crew } from '../workers/pool.js';
import { deniedPathsIn, Memory, type Observer, openWorkspace, type WorkspaceOptions } from '../workspace/index.js';
import type { dispatch } from './run.js';
import { openToolbox } from './toolbox.js';

/** What a runtime gives to all of its turns. */
export interface Host extends Storage, ModelSources {
  defaultModel: string | undefined;
  defaults: Profile;
  tools: readonly Tool[];
  skillFolders: readonly string[];
  mcp: McpServers;
  codeRunner: CodeRunner | undefined;
  checks: ReadonlyMap<string, CheckFunction>;
  memoryFolder: string | undefined;
  /** The runtime's own records, which agents must not see. */
  hidden: readonly string[];
  /** Where isolated workers get their copies. */
  copiesFolder: string;
  /** How a lead has a worker's turn run. */
  dispatch: typeof dispatch;
  /** Set where turns are to run in other processes. */
  cluster: Cluster | undefined;
  kits: Readonly<Record<string, Kit>>;
  drafts: Drafts;
  firstWriters: FirstWriters;
  crashPoint: CrashPoint;
  /** The caller's `beforeWrite`, for the run that this host serves. */
  beforeWrite?: () => Promise<void>;
}

/** Makes again, in a worker process, the code that a workspace's `fittings.kit` stands for. */
export type Kit = (
  config: unknown,
  host: Pick<Host, 'env' | 'fetch' | 'clock'>,
) => Promise<{ tools: Tool[]; checks: Record<string, CheckFunction>; observer?: Observer }>;

/** What a turn is started with, besides its request. */
export interface Circumstances {
  digest: string;
  signal: AbortSignal;
  approve: Approver | undefined;
  warnings?: string[];
  seat?: Place;
  /** These two are unset for the root of a run. `lead` is also unset where it is in another process. */
  lineage?: Lineage;
  lead?: Conversation;
}

/** Some listed prices depend on the date or the hour. */
const PRICES_HOLD_MS = 30 * 60_000;

/** A conversation stays on its model unless told otherwise, since a switch forfeits its cache. */
async function modelFor(
  host: Host,
  request: RunRequest,
  profile: Profile,
  { setup, priced }: State,
): ReturnType<typeof resolveModel> {
  const { cache = '5m', reasoningEffort, maxOutputTokens } = profile.model ?? {};
  const stored = setup?.model;
  const fresh = priced && host.clock.now() - priced.at < PRICES_HOLD_MS ? priced : undefined;
  const resolve = (name: string) =>
    resolveModel(
      name,
      { cache, reasoningEffort, maxOutputTokens },
      host,
      fresh?.model === name ? fresh.listed : undefined,
    );
  const named = request.model ?? request.profile?.model?.default;
  if (named || !stored)
    return resolve(
      named ?? profile.model?.default ?? host.defaultModel ?? (host.env.LONGHAUL_MODEL || defaultModelName(host.env)),
    );
  return resolve(stored).catch((error: unknown) =>
    codeOf(error) === 'unknown_model' && host.defaultModel ? resolve(host.defaultModel) : Promise.reject(error),
  );
}

function openingOf(
  host: Host,
  request: RunRequest,
  { info, state }: Conversation,
  { digest, lineage }: Circumstances,
): Opening {
  const { task, check, goal, readOnly, allowCheckEdits } = request;
  const budget: Budget = asStored(request.budget ?? {}, []);
  if (task !== undefined && startsTurn(request, state))
    return {
      type: 'turn_started',
      task,
      budget,
      accounts: accountsOf(info, state.turns + 1, budget, lineage?.accounts),
      check,
      output: outputOf(request.output)?.json,
      outputIsCode: request.output instanceof z.ZodType,
      readOnly,
      allowCheckEdits,
      recorded: goal === undefined ? undefined : { goal: goal && `Goal: ${goal}`, progress: '' },
      digest,
    };
  if (check && canonical(asStored(check, host.keys)) !== canonical(state.turn?.check)) {
    throw new LonghaulError(
      'check_fixed',
      "A turn's check is fixed when it starts. To use another, start a new turn by giving a task.",
    );
  }
  const sameOutput = request.output
    ? canonical(asStored(outputOf(request.output)?.json, host.keys)) === canonical(state.turn?.output)
    : !state.turn?.outputIsCode;
  if (!sameOutput && state.turn?.ending?.resumable !== false) {
    throw new LonghaulError(
      'output_fixed',
      "A turn's output schema is fixed when it starts. Give the same one again, or start a new turn.",
    );
  }
  const raised = { ...state.turn?.budget, ...budget };
  return { type: 'turn_resumed', budget: raised, accounts: accountsOf(info, state.turns, raised, lineage?.accounts) };
}

/** Only a sandbox can hold commands to reading, so one is used even where the user has turned it off. */
const frozenWorkspace = ({ readOnly = [], allowNetwork, sandbox, ...rest }: WorkspaceOptions): WorkspaceOptions => ({
  ...rest,
  readOnly: [...readOnly, '.'],
  allowNetwork: allowNetwork || sandbox === false,
});

export async function assemble(
  host: Host,
  conversation: Conversation,
  request: RunRequest,
  run: Circumstances,
): Promise<{ turn: Turn; opening: Opening; warnings: string[] }> {
  const { state, info } = conversation;
  const opening = openingOf(host, request, conversation, run);
  const { lineage, signal, approve } = run;
  const terms: Partial<TurnState> = (opening.type === 'turn_started' ? opening : state.turn) ?? {};
  const { check, output, readOnly, task = '' } = terms;
  const own = withCoordination(
    request.profile ?? profileSchema.parse(state.setup?.profile ?? {}),
    host.defaults,
    request.team,
  );
  const profile = layered(withoutPrefix(host.defaults), own);

  const frozen = readOnly === true || lineage?.workspace === 'read-only';
  const deniedReads = [...(lineage?.holdings.rules ?? []), profile].flatMap(deniedReadsOf);
  // A worker in a folder of its own can still see the run's, where the patterns were meant to apply.
  const top = lineage?.tree.root.folder;
  const deniedAbove =
    top && top !== request.workspace?.root && deniedReads.length ? deniedPathsIn(top, deniedReads, host.env) : [];
  const checkFolder = checkFolderOf(host.copiesFolder, info.id);
  const workspace =
    request.workspace &&
    openWorkspace(frozen ? frozenWorkspace(request.workspace) : request.workspace, {
      conversation: info.id,
      hidden: [...host.hidden, ...deniedAbove, ...(typeof check === 'string' ? [checkFolder] : [])],
      env: host.env,
      deniedReads,
    });
  // A folder that is gone may simply have been moved.
  if (info.folder && info.folder !== workspace?.root && (!workspace || existsSync(info.folder))) {
    throw new LonghaulError('wrong_folder', `Conversation ${info.id} works in ${info.folder}. Continue it there.`);
  }
  if (typeof check === 'string' && !workspace)
    throw new LonghaulError('no_workspace', 'A check that is a command needs a workspace to run in.');
  const checkFunction = typeof check === 'object' ? host.checks.get(check.name) : undefined;
  if (typeof check === 'object' && !checkFunction)
    throw new LonghaulError('unknown_check', `No check named "${check.name}" is registered with the runtime.`);

  const [toolbox, { model, listed }] = await Promise.all([
    openToolbox(host, conversation, profile, { root: workspace?.root, task, signal, lineage }),
    modelFor(host, request, profile, state),
  ]);
  if (opening.accounts.some(({ caps }) => caps.usd !== undefined) && !model.rates(0)) {
    throw new LonghaulError(
      'unpriced_model',
      `${model.name} has no known price, so a cost cap cannot hold. Add it to \`prices\` in the settings, or limit rounds instead.`,
    );
  }

  const tree = lineage?.tree ?? treeUnder(host, conversation, opening.budget);
  const given = request.workspace && workspace && { ...request.workspace, root: workspace.root };
  const { proof, local } = request;
  const held = {
    profile,
    model: model.name,
    tools: toolbox.callable,
    workspace: given,
    frozen,
    readOnly,
    proof,
    local,
    allowCheckEdits: request.allowCheckEdits || terms.allowCheckEdits,
  };
  const turn: Turn = {
    tree,
    lineage,
    frozen,
    seat: run.seat ?? new Seat(undefined, signal),
    crew: new Crew(leadOf({ host, conversation, signal, approve, tree, seat: run.seat }, held, lineage)),
    firstWriters: host.firstWriters,
    journal: host.journal,
    clock: host.clock,
    keys: host.keys,
    drafts: host.drafts,
    crashPoint: host.crashPoint,
    beforeWrite: async () => host.beforeWrite?.(),
    signal,
    approve,
    conversation,
    profile,
    model,
    listed,
    tools: toolbox.callable,
    toolSections: toolbox.sections,
    codeRunner: host.codeRunner,
    env: host.env,
    fetch: host.fetch ?? fetch,
    workspace,
    givenCheck: request.check,
    checkFunction,
    checkFolder,
    setup: asStored(setupOf(model.name, { own, whole: profile }, toolbox, workspace !== undefined), host.keys),
    confiner: new Confiner(workspace?.reach ?? 'sandbox', (confinement, warning) =>
      conversation.record({ type: 'confined', confinement, warning }),
    ),
    memory:
      host.memoryFolder === undefined ? undefined : new Memory(host.memoryFolder, info.namespace, workspace?.project),
    outputSchema: output && outputOf(request.output ?? output)?.schema,
    patienceSecs: secondsFrom(host.env, 'LONGHAUL_POLL_WAIT_BASE_SECS') ?? DEFAULT_PATIENCE_SECS,
  };
  return { turn, opening, warnings: toolbox.warnings };
}
