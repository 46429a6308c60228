// A team that is led by code. It has a conversation like any lead, with workers and a budget but no model.
import { z } from 'zod';
import type { Approver } from '../agent/calls/approval.js';
import { Deadline } from '../agent/deadline.js';
import { DEFAULT_NAMESPACE, limitsSchema, outputOf, type RunRequest, requestFields } from '../agent/run-request.js';
import { runResultOf, summaryOf } from '../agent/run-result.js';
import { withSecretsIn, withSecretsOf } from '../agent/secrets/secrets.js';
import { exhausted, failedInService, INTERRUPTED, progressOf, stoppedFor } from '../agent/turn.js';
import { bounded } from '../context/index.js';
import { asStored, Conversation } from '../conversation/conversation.js';
import { accountsOf, openAccounts, roomsIn } from '../conversation/ledger.js';
import { codeOf, hashOf, LonghaulError, messageOf, parseOrThrow, scrub, withoutSecrets } from '../core/index.js';
import { type Budget, type Ending, type Json, Shelf } from '../journal/index.js';
import { snapshot } from '../profile/resources.js';
import type { Host } from '../runtime/prepare-turn.js';
import { conclude } from '../runtime/run.js';
import { applyPatch, folderOf, openWorkspace, workspaceSchema } from '../workspace/index.js';
import { takeStock } from './finish.js';
import { treeUnder } from './inheritance.js';
import { defaultsForWorkers, withAbsolutePaths } from './lead.js';
import { Crew } from './pool.js';
import { wholePatch } from './stored-patches.js';
import { heldFolder, rulesWithin } from './subfolder.js';
import type { Assignment, Balance, Team, WorkerResult } from './team.js';
import { transcriptOf } from './transcript.js';
import { failureTogether } from './trial.js';

export interface TeamRequest
  extends Pick<RunRequest, 'workspace' | 'budget' | 'model' | 'namespace' | 'allowCheckEdits'> {
  /** Names the team. Run again under the same key, it pays only for what is unfinished. */
  key: string;
  /** @internal Its workers need code that only this process has, unless they are given a kit. */
  local?: boolean;
  /** @internal Its workers are refused every call that reaches outside the workspace. */
  proof?: boolean;
}

const MAX_TRANSCRIPT_CHARS = 100_000;

const teamSchema = requestFields
  .pick({
    key: true,
    workspace: true,
    budget: true,
    model: true,
    namespace: true,
    allowCheckEdits: true,
    local: true,
    proof: true,
  })
  .required({ key: true });
const assignmentSchema = requestFields
  .pick({ key: true, task: true, profile: true, model: true, check: true, output: true })
  .required({ key: true, task: true })
  .extend({
    budget: limitsSchema.optional(),
    workspace: z.enum(['read-only', 'isolated', 'shared']).optional(),
    folder: z.string().min(1).optional(),
    fittings: workspaceSchema.shape.fittings,
    continues: z.string().optional(),
  });

async function runWorker(crew: Crew, given: Assignment): Promise<WorkerResult> {
  const { host, conversation } = crew.lead;
  const assignment = parseOrThrow(assignmentSchema, given, 'invalid_request', 'The assignment');
  const profile = assignment.profile && (await snapshot(assignment.profile, conversation.info.folder ?? '.')).profile;
  const key = scrub(assignment.key, host.keys);
  const folder = (assignment.folder && heldFolder(crew.lead, assignment)) || undefined;
  const { worker, summary, patch, kept } = await crew
    .run({ ...assignment, key, profile, folder })
    .catch((error: unknown) => {
      if (codeOf(error) !== 'budget_exhausted') throw error;
      const summary = summaryOf({}, exhausted('budget_exhausted', messageOf(error)));
      return { worker: '', summary, patch: undefined, kept: undefined };
    });
  return {
    ...(await runResultOf(worker, asStored(summary, host.keys), outputOf(assignment.output)?.schema)),
    key,
    patch: patch && (await wholePatch(host, conversation.info, patch)),
    kept,
  };
}

function teamOf(crew: Crew): Team {
  const { host, conversation, signal } = crew.lead;
  const { id, namespace, folder } = conversation.info;
  return {
    conversation: id,
    root: folder,
    signal,
    run<Output>(assignment: Assignment<Output>) {
      const result = runWorker(crew, assignment) as Promise<WorkerResult<Output>>;
      result.catch(() => {}); // a worker that the code has left behind is cancelled, which is no fault
      return result;
    },
    async once<T extends Json>(key: string, work: () => T | Promise<T>) {
      const shelf = new Shelf(host.journal, namespace, JSON.stringify([id, key]), id);
      if (!(await shelf.get())) {
        const boxed = asStored({ value: await work() }, host.keys);
        await shelf.update((first) => first ?? boxed);
        await host.journal.flush();
      }
      return ((await shelf.get()) as { value: T }).value;
    },
    async transcript(worker, maxChars = MAX_TRANSCRIPT_CHARS) {
      if (!(await crew.roster()).newestIn(worker))
        throw new LonghaulError('no_worker', `${worker} is not a worker of this team.`);
      const lines: string[] = [];
      for await (const { line } of transcriptOf(host.journal, worker)) lines.push(line);
      return bounded(lines.join('\n'), maxChars, undefined);
    },
    async apply(patch) {
      const { workspace } = crew.lead.holdings;
      if (!workspace) throw new LonghaulError('no_workspace', 'This team has no workspace to apply a patch to.');
      const { root, files } = openWorkspace(workspace, { conversation: id, hidden: host.hidden, env: host.env });
      const allow = (paths: string[]) => void paths.map((path) => files.writable(path));
      const whole = await wholePatch(host, conversation.info, patch);
      return crew.lead.tree.oneAtATime(() => applyPatch(root, whole, { env: withoutSecrets(host.env), allow }));
    },
    failureTogether: (results, check) => failureTogether(crew.lead, results, check),
    async balance() {
      const rooms = await roomsIn(
        host.journal,
        progressOf(crew.lead).accounts.filter(({ shared }) => !shared),
      );
      const entries = rooms.map(({ dimension, cap, free, held, inFlight, spent }) => [
        dimension,
        { total: cap, free, reserved: held + inFlight, spent },
      ]);
      return Object.fromEntries(entries) as Balance;
    },
  };
}

async function open(
  host: Host,
  conversation: Conversation,
  key: string,
  folder: string | undefined,
  given: Budget,
): Promise<Budget> {
  const { info, state } = conversation;
  const digest = hashOf(JSON.stringify(['team', folder]));
  if (state.turn && state.turn.digest !== digest)
    throw new LonghaulError(
      'key_mismatch',
      `The key "${key}" was used for an agent, or in another folder. Use a new key.`,
    );
  const budget = { ...state.turn?.budget, ...asStored(given, []) };
  const accounts = accountsOf(info, 1, budget);
  await openAccounts(host, conversation, accounts, state.turn && (await takeStock(host, conversation, accounts)));
  await conversation.record(
    state.turn
      ? { type: 'turn_resumed', budget, accounts }
      : { type: 'turn_started', task: key, note: {}, budget, accounts, digest },
  );
  return budget;
}

export async function leadByCode<T>(
  ofRuntime: Host,
  given: TeamRequest,
  lead: (team: Team) => T | Promise<T>,
  options: { newId(): string; signal: AbortSignal; approve: Approver | undefined },
): Promise<T> {
  const request = parseOrThrow(teamSchema, given, 'invalid_request', 'The team');
  const host = await withSecretsIn(ofRuntime, request.workspace);
  const { namespace = DEFAULT_NAMESPACE, model, budget = {} } = request;
  const key = scrub(request.key, host.keys);
  const folder = request.workspace && folderOf(request.workspace.root);
  const defaults = (await snapshot(host.defaults, folder ?? '.')).profile;
  const conversation = await Conversation.load(
    host,
    await host.journal.open({ id: options.newId(), namespace, key, folder }),
  );
  await conversation.acquire();
  const limits = await open(host, conversation, key, folder, budget).catch(async (error: unknown) => {
    await conversation.release();
    throw error;
  });

  const deadline = new Deadline(options.signal, conversation);
  const workspace = request.workspace && folder ? withAbsolutePaths({ ...request.workspace, root: folder }) : undefined;
  const frozen = workspace?.readOnly?.includes(workspace.root) ?? false;
  const forWorkers = defaultsForWorkers(defaults, defaults);
  const crew = new Crew({
    host,
    hostFor: ({ profile, folder: own }: Pick<Assignment, 'profile' | 'folder'>) =>
      withSecretsOf({ ...host, defaults: own ? rulesWithin(forWorkers, own) : forWorkers }, profile),
    conversation,
    signal: deadline.signal,
    approve: options.approve,
    tree: treeUnder(host, conversation, limits),
    depth: 0,
    holdings: {
      model,
      rules: [],
      named: {},
      workspace,
      frozen,
      readOnly: false,
      allowCheckEdits: request.allowCheckEdits,
      local: request.local,
      proof: request.proof,
    },
  });

  let result: { value: T } | { error: unknown } | undefined;
  const ending = await deadline.over({ conversation, clock: host.clock }, async (): Promise<Ending> => {
    try {
      result = { value: await lead(teamOf(crew)) };
      return { outcome: 'succeeded', checked: false, resumable: false };
    } catch (error) {
      result = { error };
      if (codeOf(error) === 'awaiting_approval') return stoppedFor(deadline, error);
      return deadline.signal.aborted
        ? INTERRUPTED
        : failedInService(codeOf(error) ?? 'program_failed', messageOf(error));
    }
  });
  const { outcome, error } = await conclude(crew, ending);
  if (result && 'value' in result && outcome === 'succeeded') return result.value;
  conversation.abandoned.throwIfAborted();
  throw result && 'error' in result && outcome !== 'exhausted'
    ? result.error
    : new LonghaulError(error?.code ?? outcome, error?.message ?? outcome);
}
