// Who answers a request for approval, and the form of the answer.

import { Conversation, type Storage } from '../../conversation/index.js';
import type { ApprovalRequest, Decision, ToolInUse } from '../../journal/index.js';

/** A denial's reason goes to the model. `always` also allows all else in the request's `scope`. */
export type Approval = boolean | Decision;

export interface PendingApproval extends ApprovalRequest {
  id: string;
  conversation: string;
  /** Set, to its conversation, when it is a worker that asks. */
  worker?: string;
  /** The id of the call that waits, or `check`. */
  call: string;
  /** That call. */
  tool?: ToolInUse;
}

/** `signal` aborts once the answer is no longer needed. */
export type Approve = (request: PendingApproval, options: { signal: AbortSignal }) => Approval | Promise<Approval>;

/** `wait` and `park` leave the answer to `runtime.answer`: the first with the run going, the second with it ended. */
export type Approver = Approve | 'wait' | 'park';

export const NOBODY: Decision = { approved: false, reason: 'It needs approval, and nobody is there to give it.' };

export function decisionOf(approval: Approval): Decision {
  if (typeof approval !== 'object' || approval === null) return { approved: approval === true };
  const { approved, always, reason, answer } = approval;
  return { approved: approved === true, always, reason, answer };
}

/** Only an answer settles a question. */
export const settles = ({ approved, answer }: Decision, { kind }: ApprovalRequest): boolean =>
  kind !== 'question' || (approved && Boolean(answer?.trim()));

export async function approvalsIn(storage: Storage, { info, state }: Conversation): Promise<PendingApproval[]> {
  if (state.turn?.ending?.resumable === false) return [];
  const pending = (state.turn?.approvals ?? []).flatMap(({ approved, ...asked }) =>
    approved ? [] : { ...asked, conversation: info.id, ...(info.parent && { worker: info.id }) },
  );
  for (const id of Object.keys(state.workers))
    pending.push(...(await approvalsIn(storage, await Conversation.load(storage, { ...info, id, parent: info.id }))));
  return pending;
}

/** Whatever the user would answer, an agent's commands reach no further than they did at the start. */
export const neverWidening =
  (approve: Approve | undefined): Approve =>
  (request, options) => {
    if (request.kind === 'tool' || request.kind === 'question') return approve?.(request, options) ?? false;
    return { approved: false, reason: 'Commands stay in the sandbox here, with no network. Do without.' };
  };
