// One run, from a request to its result: find the conversation, take its lease, run the loop, record the ending.

import { begin } from '../agent/begin.js';
import type { Approver } from '../agent/calls/approval.js';
import { callTools } from '../agent/calls/call-tools.js';
import { clearCheckFolder } from '../agent/checks/store.js';
import { prepareCheck, suspendCheck } from '../agent/checks/verdict.js';
import { Deadline } from '../agent/deadline.js';
import { runTurn } from '../agent/loop.js';
import { compact } from '../agent/prompt/compact.js';
import { keepWarmBetweenTurns } from '../agent/request/keep-warm.js';
import {
  DEFAULT_NAMESPACE,
  digestOfRequest,
  outputOf,
  parseMessage,
  type RunRequest,
  startsTurn,
} from '../agent/run-request.js';
import { type RunResult, runResultOf, summaryOf } from '../agent/run-result.js';
import { failedInService, INTERRUPTED, progressOf, type Turn } from '../agent/turn.js';
import { halt } from '../cluster/cancel.js';
import { Ticket } from '../cluster/job-stream.js';
import { asStored, Conversation } from '../conversation/conversation.js';
import { follow, type RunEvent } from '../conversation/events.js';
import { post } from '../conversation/inbox.js';
import type { State } from '../conversation/state.js';
import { codeOf, LonghaulError, messageOf, scrub } from '../core/index.js';
import type { Ending, StreamInfo } from '../journal/index.js';
import type { Crew } from '../workers/pool.js';
import { folderOf } from '../workspace/index.js';
import { assemble, type Circumstances, type Host } from './prepare-turn.js';

export interface Run<Output = unknown> {
  conversation: string;
  /** Never rejects: whatever goes wrong after the start is an outcome. */
  result: Promise<RunResult<Output>>;
  /** This run's events, from its start or from a cursor, until it ends. Any number of readers may follow them. */
  events(options?: { after?: string; signal?: AbortSignal }): AsyncIterable<RunEvent>;
  /**
   * Gives the model a message before its next round, and returns the id that `messages_delivered` will name.
   * One that comes too late for the turn is never delivered.
   */
  send(text: string): Promise<number>;
  /** Once the turn is over, renews the cache for the next one: until break-even, `signal`, or another turn. */
  keepWarm(signal: AbortSignal): Promise<void>;
}

export async function findConversation(host: Host, id: string, namespace = DEFAULT_NAMESPACE): Promise<StreamInfo> {
  const info = await host.journal.find(namespace, { id });
  if (info) return info;
  throw new LonghaulError('no_conversation', `There is no conversation ${id}. Check the id, or start a new one.`);
}

/** The state whose ending answers the request without any work, if there is one. */
async function alreadyAnswered(
  conversation: Conversation,
  request: RunRequest,
  digest: string,
): Promise<State | undefined> {
  const state = request.key ? await conversation.firstTurn() : conversation.state;
  if (request.key && state.turn && state.turn.digest !== digest) {
    throw new LonghaulError(
      'key_mismatch',
      `The key "${request.key}" was used with another task, profile, check or folder. Use a new key.`,
    );
  }
  if (state !== conversation.state) return state;
  const wantsWork = request.key ? false : request.task !== undefined || request.compact;
  return state.turn?.ending?.resumable === false && !wantsWork ? state : undefined;
}

const failureOf = (error: unknown) => failedInService(codeOf(error) ?? 'internal_error', messageOf(error));

async function work(turn: Turn, compacts: boolean, settled: Ending | undefined): Promise<Ending> {
  if (!settled) await prepareCheck(turn);
  await turn.crew.resume();
  // No request may go out while a call lacks its result.
  const stopped = compacts ? ((await callTools(turn)) ?? (await compact(turn))) : undefined;
  return stopped ?? settled ?? runTurn(turn);
}

/** Records how a turn ended, once its workers have stopped, and gives back the lease. `kept` is an earlier ending. */
export async function conclude(crew: Crew, ending: Ending, kept?: Ending, turn?: Turn): Promise<Ending> {
  const { conversation, host } = crew.lead;
  try {
    await crew.close(ending);
    await conversation.record({ type: 'turn_finished', ending: kept ?? ending });
    await conversation.flush();
    host.crashPoint('ending-recorded');
    // If either fails, the next turn finds the folder as a crash would have left it.
    if (turn) await (ending.resumable ? suspendCheck(turn) : clearCheckFolder(turn.checkFolder)).catch(() => {});
    return asStored(ending, host.keys);
  } catch (error) {
    return asStored(failureOf(error), host.keys);
  } finally {
    host.drafts.discard(conversation.info.id);
    await conversation.release();
  }
}

async function finish(turn: Turn, compacts: boolean, deadline: Deadline): Promise<Ending> {
  // Set when a turn that has ended for good is only being compacted. Whatever happens, it keeps that ending.
  const settled = progressOf(turn).ending;
  const ending = await deadline.over(turn, () => work(turn, compacts, settled).catch(failureOf));
  await turn.workspace?.commands.close().catch(() => {});
  return conclude(turn.crew, ending, settled, turn);
}

/** Starts or resumes a turn, and keeps the conversation's lease until it ends. */
export async function startTurn(
  host: Host,
  conversation: Conversation,
  request: RunRequest,
  options: Circumstances,
): Promise<{ turn: Turn; ended: Promise<Ending> }> {
  try {
    await conversation.acquire();
    const deadline = new Deadline(options.signal, conversation);
    const { turn, opening, warnings } = await assemble(host, conversation, request, {
      ...options,
      signal: deadline.signal,
    });
    await begin(turn, opening, [...(options.warnings ?? []), ...warnings]);
    return { turn, ended: finish(turn, request.compact ?? false, deadline) };
  } catch (error) {
    await conversation.release();
    throw error;
  }
}

/** Starts a turn in the cluster if there is one and the turn can travel, and otherwise here. */
export async function dispatch(
  host: Host,
  conversation: Conversation,
  request: RunRequest,
  options: Circumstances,
): Promise<{ turn?: Turn; ended: Promise<Ending> }> {
  const warnings = [...(options.warnings ?? [])];
  if (host.cluster && !request.local) {
    const { sendTurn, tieOf } = await import('../cluster/remote.js');
    const tie = tieOf(host, request, options);
    if (!tie) {
      // Another process cannot call back before its first write.
      await host.beforeWrite?.();
      return sendTurn(host, await host.cluster.queue(), conversation, request, options);
    }
    warnings.push(`This turn runs outside the cluster, because ${tie}.`);
  }
  const ticket = options.lineage ? undefined : await Ticket.openIn(host, conversation.info.id);
  if (ticket) {
    await conversation.acquire(); // refused while a process is at work on it
    await halt(host, ticket, conversation);
    warnings.push('The turn that was waiting in the cluster has been withdrawn.');
  }
  return startTurn(host, conversation, request, { ...options, warnings });
}

/** It is given the run's root conversation and that one's turn, counted from 1. If it rejects, nothing is written. */
export type BeforeWrite = (run: { conversation: string; turn: number }) => Promise<void>;

interface StartOptions {
  newId(): string;
  signal: AbortSignal;
  approve: Approver | undefined;
  beforeWrite?: BeforeWrite;
  warnings: string[];
}

export async function startRun(
  host: Host,
  request: RunRequest,
  { beforeWrite, ...options }: StartOptions,
): Promise<Run> {
  const { journal, drafts } = host;
  const { namespace = DEFAULT_NAMESPACE, key } = request;
  const folder = request.workspace && folderOf(request.workspace.root);
  const digest = digestOfRequest(request, folder);
  const info = request.conversation
    ? await findConversation(host, request.conversation, namespace)
    : await journal.open({ id: options.newId(), namespace, key: key && scrub(key, host.keys), folder });
  const conversation = await Conversation.load(host, info);
  if (info.parent || (conversation.state.turn && !conversation.state.setup)) {
    const remedy = info.parent ? `Continue its lead, ${info.parent}.` : 'Run the program that leads it again.';
    throw new LonghaulError('not_an_agent', `${info.id} is part of a team, and cannot go on by itself. ${remedy}`);
  }

  // A turn that is stopped while it waits in a cluster's queue has never begun.
  let wanted = 0;
  const runOf = (from: number, state: State, ended: Promise<Ending>, turn?: Turn): Run => {
    let end: number | undefined;
    const result = ended.then((ending) => {
      end = state.seq;
      drafts.wake(info.id);
      return runResultOf(
        info.id,
        summaryOf(state.turns < wanted ? {} : state, ending),
        outputOf(request.output)?.schema,
      );
    });
    const source = { journal, drafts, conversation: info.id, end: async () => end };
    return {
      conversation: info.id,
      result,
      events: ({ after = String(from), signal } = {}) => follow(source, after, signal),
      send: async (text) =>
        post(host, info, { type: 'message_posted', turn: state.turns, text: scrub(parseMessage(text), host.keys) }),
      keepWarm: (signal) => result.then(() => turn && keepWarmBetweenTurns(turn, signal)),
    };
  };

  try {
    // A turn that was sent to a cluster may not have begun, and is then newer than any answer but a key's.
    const isSent = await Ticket.openIn(host, info.id);
    // Looked for before the lease too, so that any number of callers can fetch a finished key at once.
    let answered = isSent && !key ? undefined : await alreadyAnswered(conversation, request, digest);
    if (!answered && !isSent) {
      await conversation.acquire();
      answered = await alreadyAnswered(conversation, request, digest);
    }
    if (answered?.turn) {
      await conversation.release();
      return runOf(answered.turn.seq - 1, answered, Promise.resolve(answered.turn.ending ?? INTERRUPTED));
    }

    const { state } = conversation;
    const from = state.seq;
    wanted = state.turns + Number(startsTurn(request, state));
    const hostOfRun = { ...host, beforeWrite: async () => beforeWrite?.({ conversation: info.id, turn: wanted }) };
    const { turn, ended } = await dispatch(hostOfRun, conversation, request, { digest, ...options });
    return runOf(from, state, ended.catch(failureOf), turn);
  } catch (error) {
    await conversation.release();
    throw error;
  }
}
