// Puts a proposal live or takes it back, all or none, and finds out afterwards which it was.
import { z } from 'zod';
import { codeOf, crashPoints, digestOf, LonghaulError, messageOf, parseOrThrow } from '../../core/index.js';
import { conflictIn, FILES, isInPlace, movesOf, stateOf, undo, writeAll } from './files.js';
import { type History, type Ledger, named, proposalsIn, type Records, withRecords } from './records.js';
import { personSchema } from './review.js';
import { followed, isReversed, outcomesIn, refusalOf, type Stored } from './standing.js';
import type { Activation, ActivationOutcome, CommitState, Proposal, Refusal, ReleaseOptions } from './types.js';

export interface ActivationRequest {
  /** Its digest, or the start of that. */
  proposal: string;
  /** Who answers for the change. */
  authority: string;
  /** Who pays for the changed agent. It is recorded, and no budget is charged. */
  funder: string;
  /** A date, or ISO 8601 with a time zone. */
  expiresAt?: string | Date;
  /** What the caller takes targets to hold now: a SHA-256, or null for nothing, by path. */
  expected?: Record<string, string | null>;
}

type Action = Activation['action'];

const timeSchema = z.union([
  z.date(),
  z.iso.datetime({ offset: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
]);

const requestSchema = z.strictObject({
  proposal: z.string(),
  authority: personSchema,
  funder: personSchema,
  expiresAt: z
    .custom<string | Date>(
      (time) => timeSchema.safeParse(time).success,
      'must be a time with its zone, such as 2030-01-31T18:00Z',
    )
    .optional(),
  expected: z.record(z.string(), z.string().nullable()).optional(),
});

const CONFLICT: Refusal = { code: 'conflict', message: 'A target does not hold what was expected.' };
const CUT_SHORT: Refusal = { code: 'interrupted', message: 'It was cut short, and none of it is left.' };

function activationOf(
  history: History,
  proposal: Proposal,
  { authority, funder, expiresAt }: ActivationRequest,
  { action, transaction }: Pick<Activation, 'action' | 'transaction'>,
): Activation {
  const content = {
    action,
    proposal: proposal.digest,
    follows: followed(history, proposal.digest, action),
    authority,
    funder,
    transaction,
    targets: movesOf(proposal, action).map(({ target, from, to }) => ({
      path: target.path,
      expected: from?.digest ?? null,
      digest: to?.digest ?? null,
    })),
    expiresAt: expiresAt ? new Date(expiresAt).toISOString() : null,
  };
  return { digest: digestOf(content), ...content };
}

function unexpected({ targets }: Activation, expected: ActivationRequest['expected'] = {}): Refusal | undefined {
  const sealed = new Map(targets.map((target) => [target.path, target.expected]));
  const [path] = Object.entries(expected).find(([name, digest]) => sealed.get(name) !== digest) ?? [];
  if (path === undefined) return undefined;
  return { code: 'conflict', message: `What you expect of ${path} is not what the proposal sealed.` };
}

function outcomeOf(history: History, { state, activation, error }: Omit<Stored, 'type' | 'at'>): ActivationOutcome {
  return { state, activation, ...(error && { error }), ...(isReversed(history, activation) && { reversed: true }) };
}

/** What the targets themselves say of an activation that was begun. It only reads. */
async function lookAt(records: Records, history: History, activation: Activation, { transaction }: ReleaseOptions) {
  const look = async (): Promise<CommitState> => {
    if (activation.transaction === FILES)
      return stateOf(movesOf(await records.proposal(history, activation.proposal), activation.action));
    return activation.transaction === transaction?.name ? transaction.status(activation) : 'uncertain';
  };
  return look().catch(() => 'uncertain' as const);
}

/** All that is done while the lock is held. */
class Release {
  readonly #crashPoint: (point: string) => void;

  constructor(
    private readonly records: Records,
    private readonly ledger: Ledger,
    private readonly options: ReleaseOptions,
  ) {
    this.#crashPoint = crashPoints<string>(options.runtime?.env ?? process.env);
  }

  async run(action: Action, request: ActivationRequest): Promise<ActivationOutcome> {
    const { history } = this.ledger;
    const { transaction } = this.options;
    const proposal = await this.records.proposal(history, request.proposal);
    // Whoever began these no longer holds the lock.
    for (const { state, activation } of outcomesIn(history))
      if (state === 'uncertain') await this.#settle(activation, CUT_SHORT);

    const activation = activationOf(history, proposal, request, { action, transaction: transaction?.name ?? FILES });
    const earlier = outcomesIn(history).find((one) => one.activation.digest === activation.digest);
    if (earlier?.state === 'committed') return outcomeOf(history, earlier);

    // Files that were put back by other means, such as git, would otherwise leave the proposal live for ever.
    const isBack = !transaction && action === 'restore' && (await isInPlace(proposal, action));
    const conflict = transaction || isBack ? undefined : await conflictIn(proposal, action);
    const refusal =
      refusalOf(history, proposal, activation, this.records.clock.now()) ??
      unexpected(activation, request.expected) ??
      (conflict && { ...CONFLICT, message: conflict });
    if (refusal) return this.#record(activation, earlier?.state ?? 'uncommitted', refusal);
    return this.#commit(proposal, activation);
  }

  async #commit(proposal: Proposal, activation: Activation): Promise<ActivationOutcome> {
    const { transaction } = this.options;
    const moves = movesOf(proposal, activation.action);
    await this.#record(activation, 'uncertain');
    this.#crashPoint('activation-recorded');
    let committed: boolean;
    try {
      const texts = new Map(moves.map(({ target, to }) => [target.path, to?.text ?? null]));
      committed = await (transaction?.commit(activation, texts) ?? writeAll(moves, this.#step('target-written')));
    } catch (error) {
      if (codeOf(error) === 'lease_lost') throw error;
      return this.#settle(activation, { code: 'interrupted', message: `Writing failed: ${messageOf(error)}` });
    }
    if (!committed) return this.#settle(activation, CONFLICT);
    const outcome = await this.#record(activation, 'committed');
    this.#crashPoint('outcome-recorded');
    return outcome;
  }

  /** Ends an activation that was begun: committed if all was written, and else with its files taken back. */
  async #settle(activation: Activation, cause: Refusal): Promise<ActivationOutcome> {
    const { records, ledger, options } = this;
    const state = await lookAt(records, ledger.history, activation, options);
    if (state === 'committed') return this.#record(activation, state);
    if (activation.transaction !== FILES)
      return state === 'uncertain' ? { state, activation, error: cause } : this.#record(activation, state, cause);
    try {
      const proposal = await records.proposal(ledger.history, activation.proposal);
      await undo(movesOf(proposal, activation.action), this.#step('target-undone'));
    } catch (error) {
      const message = `It was cut short, and cannot be taken back: ${messageOf(error)}`;
      return { state: 'uncertain', activation, error: { code: 'interrupted', message } };
    }
    return this.#record(activation, 'uncommitted', cause);
  }

  /** A process that was paused until it lost the lock finds that out before it writes another file. */
  #step(point: string) {
    return async (written: boolean) => (written ? this.#crashPoint(point) : this.ledger.record());
  }

  async #record(activation: Activation, state: CommitState, error?: Refusal): Promise<ActivationOutcome> {
    await this.ledger.record({ type: 'outcome', activation, state, error });
    return outcomeOf(this.ledger.history, { state, activation, error });
  }
}

async function release(action: Action, given: ActivationRequest, options: ReleaseOptions): Promise<ActivationOutcome> {
  const request = parseOrThrow(requestSchema, given, 'invalid_request', 'The activation');
  if (options.transaction && [FILES, undefined].includes(options.transaction.name))
    throw new LonghaulError('invalid_options', `Give the transaction a name, other than "${FILES}".`);
  return withRecords(options.runtime, (records) =>
    records.locked((ledger) => new Release(records, ledger, options).run(action, request)),
  );
}

/** Writes all of an approved proposal's targets, or none. The same request again is the same activation. */
export const activate = (request: ActivationRequest, options: ReleaseOptions = {}): Promise<ActivationOutcome> =>
  release('activate', request, options);

/** Takes a live proposal back, in the same way. It needs no approval. */
export const restore = (request: ActivationRequest, options: ReleaseOptions = {}): Promise<ActivationOutcome> =>
  release('restore', request, options);

/** Of the requests to do this to a proposal as it now stands, the one that got furthest. */
function furthest(history: History, proposal: string, action: Action): Stored | undefined {
  const follows = followed(history, proposal, action);
  const tried = outcomesIn(history).filter(
    ({ activation: one }) => one.proposal === proposal && one.action === action && one.follows === follows,
  );
  return tried.findLast(({ state }) => state !== 'uncommitted') ?? tried.at(-1);
}

/** Tells what came of an activation, and writes nothing. `digest` is its own, or its proposal's. */
export function reconcile(
  { digest, action = 'activate' }: { digest: string; action?: Action },
  options: ReleaseOptions = {},
): Promise<ActivationOutcome> {
  return withRecords(options.runtime, async (records) => {
    const wasLocked = await records.isLocked();
    const history = await records.history();
    const outcomes = outcomesIn(history);
    const all = [...proposalsIn(history), ...outcomes.map(({ activation }) => activation.digest)];
    const id = named(digest, all, 'proposal or activation');
    const found = outcomes.find(({ activation }) => activation.digest === id) ?? furthest(history, id, action);
    const known = found ? outcomeOf(history, found) : { state: 'uncommitted' as const };
    const state =
      found?.state === 'uncertain' ? await lookAt(records, history, found.activation, options) : known.state;
    // A process that holds the lock may be about to commit it.
    const busy = state === 'uncommitted' && (wasLocked || (await records.isLocked()));
    return { ...known, state: busy ? 'uncertain' : state };
  });
}
