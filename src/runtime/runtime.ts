import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { type Approval, type Approver, decisionOf, settles } from '../agent/calls/approval.js';
import { checkFolderOf, clearCheckFolder } from '../agent/checks/store.js';
import { FirstWriters } from '../agent/request/cache-warmup.js';
import { DEFAULT_NAMESPACE, parseRequest, type RunRequest } from '../agent/run-request.js';
import type { RunResult } from '../agent/run-result.js';
import { withSecretsIn, withSecretsOf } from '../agent/secrets/secrets.js';
import type { CheckFunction } from '../agent/turn.js';
import { Cluster } from '../cluster/connection.js';
import { isAtWork } from '../cluster/job-stream.js';
import { asStored } from '../conversation/conversation.js';
import { Drafts } from '../conversation/drafts.js';
import { follow, type RunEvent } from '../conversation/events.js';
import { post } from '../conversation/inbox.js';
import { crashPoints } from '../core/crash-points.js';
import {
  type Clock,
  type Env,
  field,
  functionSchema,
  isFunction,
  keysIn,
  LonghaulError,
  parseOrThrow,
  stateFolder,
  systemClock,
} from '../core/index.js';
import { type Journal, journalAt, type StreamInfo } from '../journal/index.js';
import { type ModelRegistry, type Price, priceSchema, type SdkModel } from '../model/index.js';
import { type Profile, profileSchema } from '../profile/profile.js';
import { snapshot } from '../profile/resources.js';
import { type CodeRunner, McpServers, type Tool } from '../tools/index.js';
import { leadByCode, type TeamRequest } from '../workers/code-lead.js';
import { removeKeptFiles, sweepCopies } from '../workers/copies.js';
import { removePatches } from '../workers/stored-patches.js';
import type { Team } from '../workers/team.js';
import { folderOf, removeTempFolder } from '../workspace/index.js';
import { type Overview, overviewOf } from './overview.js';
import type { Host } from './prepare-turn.js';
import { type BeforeWrite, dispatch, findConversation, type Run, startRun } from './run.js';

/** Longhaul's own callers may give a journal that is open. The published type is a string. */
interface JournalForms {
  place: string;
  /** @internal */
  open: Journal;
}

export interface RuntimeOptions {
  /** A SQLite file or a Postgres URL. `LONGHAUL_DATABASE_URL` unless given; with neither, it lives in memory. */
  journal?: JournalForms[keyof JournalForms];
  /** The folder for what agents remember between conversations. Without one they remember nothing. */
  memory?: string;
  /** For new conversations that name none: `PROVIDER/ID`, or an AI SDK model. */
  model?: string | SdkModel;
  models?: ModelRegistry;
  /** By model name, over the built-in price list. */
  prices?: Record<string, Price>;
  /** Lies under every run's profile. It is not stored, so a change reaches conversations that go on. */
  defaults?: Profile;
  /** Folders of skills. A relative one starts at the run's working directory. */
  skills?: readonly string[];
  tools?: readonly Tool[];
  /** Runs the programs of `run_code`, in place of QuickJS. */
  codeRunner?: CodeRunner;
  checks?: Record<string, CheckFunction>;
  /** Where keys and addresses are read, and what commands inherit, less its secrets. `process.env` unless given. */
  env?: Env;
  fetch?: typeof fetch;
  clock?: Clock;
  newId?: () => string;
}

export interface RunOptions {
  /** Stops the request and the commands, and leaves a conversation that can be continued. */
  signal?: AbortSignal;
  /** Without it, whatever needs approval is denied. */
  approve?: Approver;
  /** @internal Awaited before every call, hook and check, of the agent or its workers, that can change the workspace. */
  beforeWrite?: BeforeWrite;
}

export interface Runtime {
  /** Resolves once the turn is journalled. Rejects, having started nothing, if the request cannot be run. */
  start<Output = unknown>(request: RunRequest<Output>, options?: RunOptions): Promise<Run<Output>>;
  /** Starts a run and waits for its result. */
  run<Output = unknown>(request: RunRequest<Output>, options?: RunOptions): Promise<RunResult<Output>>;
  /** A conversation's events, from its beginning or from a cursor, for as long as any process is working on it. */
  events(
    conversation: string,
    options?: { namespace?: string; after?: string; signal?: AbortSignal },
  ): AsyncIterable<RunEvent>;
  /** Where a conversation stands, with the approvals that it waits for. */
  conversation(id: string, options?: { namespace?: string }): Promise<Overview>;
  /** The most recently used first. */
  conversations(options?: { namespace?: string; folder?: string; limit?: number }): Promise<Overview[]>;
  /** Answers a pending approval, from any process. A run that waits goes on; one that has ended, when it is resumed. */
  answer(conversation: string, approval: string, answer: Approval, options?: { namespace?: string }): Promise<void>;
  /** The id of the conversation that most recently worked in `folder`. */
  latestConversation(folder: string, options?: { namespace?: string }): Promise<string | undefined>;
  /** Erases a conversation, its key and its temp folder. What it spent stays in any shared budget. */
  deleteConversation(conversation: string, options?: { namespace?: string }): Promise<void>;
  /** Interrupts the runs that are still going, and closes the journal. */
  close(): Promise<void>;
}

const isModel = (value: unknown) => isFunction(field(value, 'doStream'));

export const optionsSchema = z.strictObject({
  journal: z
    .custom((value) => (typeof value === 'string' && value) || isFunction(field(value, 'append')), 'must be a path')
    .optional(),
  memory: z.string().min(1).optional(),
  model: z
    .custom((value) => typeof value === 'string' || isModel(value), 'must be PROVIDER/ID or an AI SDK model')
    .optional(),
  models: z
    .record(
      z.string(),
      z.custom((value) => isFunction(value) || isModel(value), 'must be an AI SDK model or provider'),
    )
    .optional(),
  prices: z.record(z.string(), priceSchema).optional(),
  defaults: profileSchema.optional(),
  skills: z.array(z.string().min(1)).optional(),
  tools: z.array(z.custom((value) => isFunction(field(value, 'prepare')), 'must be made by defineTool')).optional(),
  codeRunner: z.unknown().optional(),
  checks: z.record(z.string(), functionSchema).optional(),
  env: z.unknown().optional(),
  fetch: functionSchema.optional(),
  clock: z.unknown().optional(),
  newId: functionSchema.optional(),
});

/** Beside the journal, so that work outlives a restart of the machine as the journal does. */
function copiesFolderFor({ files: [file], shared }: Journal, env: Env): string {
  if (file) return dirname(file);
  return shared ? stateFolder(env) : env.TMPDIR || tmpdir();
}

export function hostOf(options: RuntimeOptions): Host {
  parseOrThrow(optionsSchema, options, 'invalid_options', "The runtime's configuration");
  const { env = process.env, model, tools = [], journal, clock = systemClock } = options;
  const twice = tools.find((tool, index) => tools.findIndex(({ name }) => name === tool.name) !== index);
  if (twice) throw new LonghaulError('invalid_options', `Two tools are named ${twice.name}. Rename one.`);
  const defaultModel = typeof model === 'object' ? `${model.provider}/${model.modelId}` : model;
  const memoryFolder = options.memory && resolve(options.memory);
  const url = typeof journal === 'string' ? journal : undefined;
  const opened = journalAt(journal, env);
  return {
    env,
    tools,
    defaultModel,
    codeRunner: options.codeRunner,
    defaults: options.defaults ?? {},
    skillFolders: options.skills ?? [],
    mcp: new McpServers({ env, fetch: options.fetch, clock }),
    models: { ...options.models, ...(typeof model === 'object' && { [String(defaultModel)]: model }) },
    prices: options.prices ?? {},
    checks: new Map(Object.entries(options.checks ?? {})),
    memoryFolder,
    hidden: [...opened.files, ...(memoryFolder ? [memoryFolder] : [])],
    copiesFolder: copiesFolderFor(opened, env),
    cluster: Cluster.in(env, opened),
    dispatch,
    kits: {},
    fetch: options.fetch,
    clock,
    keys: [...new Set([...keysIn(env), ...keysIn(process.env), ...keysIn({ LONGHAUL_DATABASE_URL: url })])],
    drafts: new Drafts(),
    firstWriters: new FirstWriters(clock, opened),
    crashPoint: crashPoints(env),
    journal: opened,
  };
}

export async function closeHost({ mcp, cluster, journal }: Host): Promise<void> {
  await Promise.all([mcp.close(), cluster?.close()]);
  await journal.close();
}

type Launch = Parameters<typeof leadByCode>[3];
type WithTeam = <T>(request: TeamRequest, lead: (team: Team) => T | Promise<T>, options: RunOptions) => Promise<T>;

/** Not a method, so that only `longhaul/team` makes it public. */
export const teamsOf = new WeakMap<Runtime, WithTeam>();

/** What a conversation and its workers keep outside the journal. */
async function removeFolders(host: Host, info: StreamInfo): Promise<void> {
  for (const worker of await host.journal.list(info.namespace, { parent: info.id })) await removeFolders(host, worker);
  await sweepCopies(host, info, async () => true);
  await removePatches(host, info);
  await clearCheckFolder(checkFolderOf(host.copiesFolder, info.id));
  await removeKeptFiles(host, info);
  await removeTempFolder(info.id, host.env);
}

/** Reads the files that the profiles name, so that from here on both are plain data. */
async function startWithSnapshots(host: Host, request: RunRequest, options: Launch & RunOptions): Promise<Run> {
  const folder = resolve(request.workspace?.root ?? '.');
  const defaults = await snapshot(host.defaults, folder);
  const own = request.profile && (await snapshot(request.profile, folder));
  const withServers = withSecretsOf({ ...host, defaults: defaults.profile }, own?.profile);
  // A cluster stores the request before any briefing, so it must wait until all secrets are known.
  return startRun(
    await withSecretsIn(withServers, request.workspace, host.cluster !== undefined),
    { ...request, profile: own?.profile },
    { ...options, warnings: [...defaults.warnings, ...(own?.warnings ?? [])] },
  );
}

export function createRuntime(options: RuntimeOptions = {}): Runtime {
  const host = hostOf(options);
  const { journal, drafts } = host;
  const { newId = () => randomBytes(8).toString('hex') } = options;
  const running = new Map<AbortController, Promise<unknown>>();

  /** Runs `work` under a signal that `close` can abort too. `close` waits until what `endOf` gives has settled. */
  function tracked<T>(
    { signal, approve, beforeWrite }: RunOptions,
    work: (options: Launch & RunOptions) => Promise<T>,
    endOf?: (started: T) => unknown,
  ): Promise<T> {
    const controller = new AbortController();
    const abort = () => controller.abort();
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort);
    const started = work({ newId, signal: controller.signal, approve, beforeWrite });
    const forget = () => {
      signal?.removeEventListener('abort', abort);
      running.delete(controller);
    };
    running.set(controller, started.then(endOf).then(forget, forget));
    return started;
  }

  async function start<Output>(request: RunRequest<Output>, runOptions: RunOptions = {}): Promise<Run<Output>> {
    const parsed = parseRequest(request);
    return (await tracked(
      runOptions,
      (launch) => startWithSnapshots(host, parsed, launch),
      (run) => run.result,
    )) as Run<Output>;
  }

  const runtime: Runtime = {
    start,
    run: async (request, runOptions) => (await start(request, runOptions)).result,
    async *events(id, { namespace, after = '0', signal } = {}) {
      await findConversation(host, id, namespace);
      const end = async () => ((await isAtWork(journal, id)) ? undefined : ((await journal.last(id))?.seq ?? 0));
      yield* follow({ journal, drafts, conversation: id, end }, after, signal);
    },
    conversation: async (id, { namespace } = {}) => overviewOf(host, await findConversation(host, id, namespace)),
    async conversations({ namespace = DEFAULT_NAMESPACE, folder, limit } = {}) {
      const overviews: Overview[] = [];
      for (const info of await journal.list(namespace, { folder: folder && folderOf(folder), limit }))
        overviews.push(await overviewOf(host, info));
      return overviews;
    },
    async answer(conversation, id, answer, { namespace } = {}) {
      const info = await findConversation(host, conversation, namespace);
      const pending = (await overviewOf(host, info)).approvals.find((asked) => asked.id === id);
      if (!pending)
        throw new LonghaulError(
          'no_approval',
          `Conversation ${conversation} is not waiting for ${id}. It may have been answered.`,
        );
      const inFolder = info.folder && existsSync(info.folder) ? { root: info.folder } : undefined;
      const decision = asStored(decisionOf(answer), (await withSecretsIn(host, inFolder)).keys);
      if (!settles(decision, pending))
        throw new LonghaulError('invalid_answer', `${id} is a question. Give {approved: true, answer}.`);
      await post(host, { ...info, id: pending.conversation }, { type: 'approval_answered', id, ...decision });
      await journal.flush();
    },
    latestConversation: async (folder, { namespace = DEFAULT_NAMESPACE } = {}) =>
      (await journal.find(namespace, { folder: folderOf(folder) }))?.id,
    async deleteConversation(id, { namespace } = {}) {
      const info = await findConversation(host, id, namespace);
      if (info.parent)
        throw new LonghaulError('not_a_run', `${id} is a worker of ${info.parent}, and is deleted with its run.`);
      const lease = await journal.acquire(id);
      await removeFolders(host, info)
        .then(() => journal.delete(lease))
        .finally(() => journal.release(lease));
    },
    async close() {
      for (const controller of running.keys()) controller.abort();
      await Promise.all(running.values());
      await closeHost(host);
    },
  };
  teamsOf.set(runtime, (request, lead, runOptions) =>
    tracked(runOptions, (launch) => leadByCode(host, request, lead, launch)),
  );
  return runtime;
}
