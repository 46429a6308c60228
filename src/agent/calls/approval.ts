// Asks the user. The question is journalled before it is put, and the answer before it has any effect.

import { answerIn } from '../../conversation/index.js';
import { LonghaulError } from '../../core/index.js';
import {
  type ApprovalRequest,
  type ConversationEvent,
  changesOf,
  type Decision,
  type Journal,
  StoredValue,
  type StreamInfo,
  watch,
} from '../../journal/index.js';
import type { Ask } from '../../tools/index.js';
import { progressOf, type Turn } from '../turn.js';
import { approvalsIn, decisionOf, NOBODY, type PendingApproval, settles } from './approver.js';

/** What the user has allowed for good: in a folder, or for a conversation that has none. */
export const grantsOf = (journal: Journal, { id, namespace, folder }: StreamInfo): StoredValue =>
  new StoredValue(journal, namespace, `grants ${folder ?? id}`, folder ? undefined : id);

const scopesIn = (grants: unknown): string[] => (Array.isArray(grants) ? grants.map(String) : []);

const grantsFor = ({ runScope, services: { journal } }: Pick<Turn, 'runScope' | 'services'>) =>
  grantsOf(journal, runScope.root);

const isGranted = async (turn: Pick<Turn, 'runScope' | 'services'>, { scope }: ApprovalRequest) =>
  scope !== undefined && scopesIn(await grantsFor(turn).get()).includes(scope);

/** Undefined if there is no answer yet, and the turn must stop for now. */
async function answerTo(turn: Turn, pending: PendingApproval): Promise<Decision | undefined> {
  const {
    approve,
    services: { journal },
  } = turn;
  const posting = async (signal: AbortSignal) => {
    const event = await answerIn(journal, pending.conversation, pending.id, signal);
    return event?.type === 'approval_answered' ? decisionOf(event) : undefined;
  };
  // Another agent of the run may be told "always", and every decision reaches the root's stream.
  const granting = (signal: AbortSignal) =>
    watch([changesOf(journal, turn.runScope.root.id)], signal, async () =>
      (await isGranted(turn, pending)) ? { approved: true } : undefined,
    );
  const posted = (await posting(AbortSignal.abort())) ?? (await granting(AbortSignal.abort()));
  if (posted || approve === 'park') return posted;
  if (!approve) return NOBODY;
  const answered = new AbortController();
  const signal = AbortSignal.any([turn.signal, answered.signal]);
  const asked = approve === 'wait' ? [] : [(async () => decisionOf(await approve(pending, { signal })))()];
  return turn.slot.parked(() =>
    Promise.race([...asked, posting(signal), granting(signal)]).finally(() => answered.abort()),
  );
}

/** A worker's questions show in the events of the run's root, which is what its user follows. */
async function announce(
  { conversation, runScope }: Pick<Turn, 'conversation' | 'runScope'>,
  event: Extract<ConversationEvent, { type: `approval_${string}` }>,
): Promise<void> {
  await conversation.record(event);
  if (conversation.info.parent) await runScope.relay({ type: 'relayed', worker: conversation.info.id, event });
}

/** Throws `awaiting_approval` if the request is left standing, as a question is until it has an answer. */
export async function decide(
  turn: Turn,
  call: string,
  request: ApprovalRequest,
  tool?: PendingApproval['tool'],
): Promise<Decision> {
  const { info, state } = turn.conversation;
  const earlier = progressOf(turn).approvals.find(
    (asked) => asked.call === call && asked.question === request.question,
  );
  if (earlier?.approved) return { approved: true, answer: earlier.answer };

  const id = earlier?.id ?? `${info.parent ? `${info.id}-` : ''}${call}-${state.seq + 1}`;
  if (!earlier) await announce(turn, { type: 'approval_requested', id, call, request, tool });
  const decision = await answerTo(turn, {
    ...request,
    id,
    call,
    tool,
    conversation: info.id,
    ...(info.parent && { worker: info.id }),
  });
  if (!decision || turn.signal.aborted || !settles(decision, request))
    throw new LonghaulError('awaiting_approval', `Waiting for an answer: ${request.question}`);
  const { scope } = request;
  if (decision.approved && decision.always && scope)
    await grantsFor(turn).update((scopes) => [...new Set([...scopesIn(scopes), scope])]);
  await announce(turn, { type: 'approval_decided', id, ...decision });
  return decision;
}

/** A new task denies what the last one still waits for, its workers' requests included. Returns its own calls' ids. */
export async function withdrawApprovals(turn: Pick<Turn, 'services' | 'conversation' | 'runScope'>): Promise<string[]> {
  const pending = await approvalsIn(turn.services, turn.conversation);
  for (const { id, conversation: asker } of pending) {
    const event = { type: 'approval_decided', id, approved: false, reason: 'A new message replaced it.' } as const;
    if (asker === turn.conversation.info.id) await announce(turn, event);
    else await turn.runScope.relay({ type: 'relayed', worker: asker, event });
  }
  return pending.flatMap(({ call, conversation }) => (conversation === turn.conversation.info.id ? call : []));
}

const standingFor = new WeakMap<Turn, Map<string, Promise<Decision>>>();

/** Calls that run side by side share one question, where its answer would hold for them all. */
function shared(turn: Turn, { scope, forTurn }: ApprovalRequest, ask: () => Promise<Decision>): Promise<Decision> {
  if (!scope || !forTurn) return ask();
  const standing = standingFor.get(turn) ?? new Map<string, Promise<Decision>>();
  const decision = standing.get(scope) ?? ask().finally(() => standing.delete(scope));
  standingFor.set(turn, standing.set(scope, decision));
  return decision;
}

/** Asks on behalf of `call`. Throws `denied` unless the user agrees. */
export function askFor(
  turn: Turn,
  call: string,
  options: Pick<PendingApproval, 'tool'> & { canWait?: boolean } = {},
): Ask {
  return async (request) => {
    const { scope, kind, question } = request;
    if (turn.workspaceReadOnly && (kind === 'no-sandbox' || kind === 'sandbox-unavailable'))
      throw new LonghaulError(
        'read_only',
        `The workspace is read-only, so commands can run only in a sandbox. ${kind === 'no-sandbox' ? '' : question.split('\n')[0]}`,
      );
    const { allowed = [], approvals } = progressOf(turn);
    if (scope && allowed.includes(scope)) return;
    // A request that stands gets its decision, so that whoever shows it can take it down.
    const stands = approvals.some((asked) => asked.call === call && asked.question === question);
    if (!stands && (await isGranted(turn, request))) return;
    if (options.canWait === false)
      throw new LonghaulError(
        'needs_approval',
        'This call needs approval, which a program cannot wait for. Make it directly.',
      );

    const decision = await shared(turn, request, () => decide(turn, call, request, options.tool));
    const { approved, reason = 'The user said no.' } = decision;
    if (!approved)
      throw new LonghaulError(
        'denied',
        kind === 'sandbox-unavailable' ? `${question.split('\n')[0]} ${reason}` : reason,
      );
  };
}
