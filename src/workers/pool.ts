// Tracks the workers of one lead that are running in this process. Whatever must survive the process is in the lead's
// stream.
import { EventEmitter, setMaxListeners } from 'node:events';
import { type Turn, WorkerSlot, type Workers } from '../agent/index.js';
import { type Dimension, inboxOf, Roster, readSettlement, type Settlement } from '../conversation/index.js';
import { codeOf, LonghaulError } from '../core/index.js';
import { type Account, type Ending, streamChanges, watch } from '../journal/index.js';
import { admit, findMember, type SpawnRequest, usesStoredResult, workerIdOf } from './admission.js';
import { runAttempt } from './attempt.js';
import { sweepCopies } from './copies.js';
import { cancelAndSettle, cancelAndSettleAll, isPause, recountBudgets, settle } from './finish.js';
import type { Lead } from './inheritance.js';
import { deliverUpdates, waitForWorkers } from './updates.js';
import { LEAD_ENDED_EARLY } from './workers.prompt.js';

/** Every unsettled worker is kept in the lead's state, so a model must not be able to queue them without limit. */
const MAX_UNSETTLED = 1000;

interface ActiveWorker {
  controller: AbortController;
  slot: WorkerSlot;
  done: Promise<unknown>;
}

export class WorkerPool implements Workers {
  readonly #roster: Roster;
  /**
   * The workers by conversation id. A worker is here from the moment that it is requested, even before it has a slot.
   */
  readonly #active = new Map<string, ActiveWorker>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #interrupt = () => {
    for (const { controller } of this.#active.values()) controller.abort();
  };
  #closed = false;
  /** The error that stopped a detached worker before it settled: a question to the user, or a fault in the journal. */
  stopError: unknown;

  constructor(readonly lead: Lead) {
    this.#roster = new Roster(lead.services.journal, lead.conversation.info.id);
    lead.signal.addEventListener('abort', this.#interrupt);
  }

  roster(): Promise<Roster> {
    return this.#roster.catchUp();
  }

  /** The conversations of the workers that are running or wait for a slot. */
  get busy(): string[] {
    return [...this.#active.keys()];
  }

  /** Runs a worker to its settlement. Throws `interrupted` or `awaiting_approval` if it only pauses. */
  run(request: SpawnRequest): Promise<Settlement> {
    const id = workerIdOf(this.lead, request);
    return this.#claim(id, request.key, async (active) => {
      // The slot is taken before the spawn is journalled, so any number of callers can wait without growing the state.
      await active.slot.take();
      const stored = await this.#admit(request, active, false);
      return stored ?? this.#work(id, request, active);
    });
  }

  /**
   * Starts a detached worker: the lead does not wait, and gets the settlement later as an update. If the key has
   * already finished, `stored` is its result.
   */
  async spawn(request: SpawnRequest): Promise<{ id: string; stored?: Settlement }> {
    const id = workerIdOf(this.lead, request);
    const member = (await this.roster()).members.get(request.key);
    if (request.call && member?.call === request.call) return { id };
    if (this.#active.size >= MAX_UNSETTLED)
      throw new LonghaulError(
        'too_many_workers',
        `${MAX_UNSETTLED} workers are unsettled. Wait for some of them first.`,
      );
    return new Promise((resolve, reject) => {
      this.#claim(id, request.key, async (active) => {
        const stored = await this.#admit(request, active, true);
        if (!stored) void active.slot.take(); // The caller's count of free slots must allow for this worker.
        resolve({ id, stored });
        if (!stored) await this.#workDetached(id, request, active);
      }).catch(reject);
    });
  }

  /** Restarts the detached workers that stopped with the lead, and completes any cancellation that was under way. */
  async resume(): Promise<void> {
    const { services, conversation } = this.lead;
    for (const worker of Object.values(conversation.state.workers)) {
      if (worker.cancelled !== undefined) await cancelAndSettle(services, conversation, worker, worker.cancelled);
      else if (worker.detached) {
        const [entry] = await services.journal.read(conversation.info.id, worker.seq - 1, 1);
        const request = (entry?.event.type === 'worker_spawned' && entry.event.assignment) as unknown as SpawnRequest;
        void this.#claim(worker.worker, worker.key, (active) => this.#workDetached(worker.worker, request, active));
      }
    }
  }

  deliverUpdates(turn: Turn): Promise<void> {
    return deliverUpdates(turn, this);
  }

  waitForUpdates(turn: Turn): Promise<Ending | void> {
    return waitForWorkers(turn, this);
  }

  recount(accounts: readonly Account[]): ReturnType<Workers['recount']> {
    return recountBudgets(this.lead.services, this.lead.conversation, accounts);
  }

  async cancel(id: string, reason: string): Promise<void> {
    const { services, conversation } = this.lead;
    if (!conversation.state.workers[id]) return;
    await conversation.record({ type: 'worker_cancelled', worker: id, reason });
    const active = this.#active.get(id);
    active?.controller.abort();
    await active?.done;
    const worker = conversation.state.workers[id];
    if (worker) await cancelAndSettle(services, conversation, worker, reason);
  }

  async cancelAll(reason: string): Promise<void> {
    await this.#stop();
    await cancelAndSettleAll(this.lead.services, this.lead.conversation, reason);
  }

  /** Stops the workers with their lead. They are paused if the lead can be resumed, and cancelled if it cannot. */
  async close({ resumable }: Pick<Ending, 'resumable'>): Promise<void> {
    const { services, conversation, signal } = this.lead;
    this.#closed = true;
    signal.removeEventListener('abort', this.#interrupt);
    await (resumable ? this.#stop() : this.cancelAll('Its lead has ended.'));
    if (conversation.state.spawns === 0) return;
    // Workers that an earlier process of this lead started may still be running, although this pool does not track
    // them.
    if (resumable && services.dispatcher.distributed) await recountBudgets(services, conversation);
    await sweepCopies(services, conversation.info, async (id) => {
      const settled = (await this.roster()).newestIn(id)?.settled;
      return settled !== undefined && settled.ending.error?.code !== 'no_patch';
    });
  }

  /** Waits until `look` returns a value or the lead is interrupted. The lead's inbox is read before each look. */
  until<T>(
    look: (hasMessage: boolean) => Promise<T | undefined> | T | undefined,
    signal = this.lead.signal,
  ): Promise<T | undefined> {
    const { services, conversation } = this.lead;
    const changes = (wake: () => void) => {
      this.#changes.on('change', wake);
      return () => void this.#changes.off('change', wake);
    };
    return watch([changes, streamChanges(services.journal, inboxOf(conversation.info.id))], signal, async () =>
      look(await conversation.readInbox()),
    );
  }

  /** How many running workers have some of the lead's budget reserved. */
  reserving(dimension: Dimension): number {
    return Object.values(this.lead.conversation.state.workers).filter(
      ({ worker, held }) => held[dimension] && this.#active.has(worker),
    ).length;
  }

  /**
   * Waits for a worker that has some of the budget reserved to end, and returns whether one did. It gives up while a
   * question to the lead is open, because then no worker may ever end.
   */
  async waitForRefund(dimension: Dimension): Promise<boolean> {
    const { state } = this.lead.conversation;
    const before = this.reserving(dimension);
    if (before === 0) return false;
    return (
      (await this.until(() =>
        this.reserving(dimension) !== before ? true : state.questions.length ? false : undefined,
      )) ?? false
    );
  }

  async #stop(): Promise<void> {
    this.#interrupt();
    await Promise.all([...this.#active.values()].map(({ done }) => done));
  }

  async #claim<T>(id: string, key: string, work: (active: ActiveWorker) => Promise<T>): Promise<T> {
    if (this.#active.has(id))
      throw new LonghaulError(
        'duplicate_key',
        `The worker "${key}" is still live as ${id}. Wait for it, cancel it, or use another key.`,
      );
    const controller = new AbortController();
    setMaxListeners(0, controller.signal);
    if (this.#closed || this.lead.signal.aborted) controller.abort();
    const active: ActiveWorker = {
      controller,
      slot: new WorkerSlot(this.lead.runScope.slots, controller.signal),
      done: Promise.resolve(),
    };
    this.#active.set(id, active);
    const result = work(active).finally(() => {
      controller.abort(); // A wait that was abandoned may still be queueing for a slot.
      active.slot.leave();
      this.#active.delete(id);
      this.#changes.emit('change');
    });
    active.done = result.catch(() => {});
    return result;
  }

  async #admit(
    request: SpawnRequest,
    { controller, slot }: ActiveWorker,
    detached: boolean,
  ): Promise<Settlement | undefined> {
    const { services, conversation } = this.lead;
    const roster = await this.roster();
    const member = findMember(roster, request);
    if (member?.settled && usesStoredResult(roster, member, request))
      return readSettlement(services.journal, conversation.info.id, member.settled.seq);
    if (controller.signal.aborted) throw new LonghaulError('interrupted', 'The team was interrupted.');
    if (member && !member.settled) {
      if (!detached) return undefined; // The worker stopped with an earlier process, and now resumes.
      throw new LonghaulError(
        'duplicate_key',
        `The worker "${request.key}" waits for the user. Wait for it, or cancel it.`,
      );
    }
    // When the budget is short, a lead that is a model is told at once. A lead that is code waits for a refund.
    const refund = async (dimension: Dimension) => !detached && slot.parked(() => this.waitForRefund(dimension));
    await admit(this.lead, roster, request, { detached, refund });
    return undefined;
  }

  async #work(id: string, request: SpawnRequest, { controller, slot }: ActiveWorker): Promise<Settlement> {
    const { services, conversation } = this.lead;
    const worker = conversation.state.workers[id];
    if (!worker) throw new Error(`The worker ${id} has not been spawned.`);
    const patch = worker.workspace === 'isolated' ? (await this.roster()).newestIn(id)?.patch : undefined;
    const summary = await runAttempt(this.lead, { worker, request, patch, slot, signal: controller.signal });
    const { ending } = summary;
    if (!ending.resumable) return settle(services, conversation, worker, summary);
    // The worker may never be resumed, so its own workers are cancelled to give back their budgets.
    if (!isPause(ending)) return cancelAndSettle(services, conversation, worker, LEAD_ENDED_EARLY, ending);
    if (summary.model) await conversation.record({ type: 'worker_paused', worker: id, bill: summary.bill });
    const { code = 'interrupted', message = 'The worker was interrupted.' } = ending.error ?? {};
    throw new LonghaulError(code, message);
  }

  async #workDetached(id: string, request: SpawnRequest, active: ActiveWorker): Promise<void> {
    await this.#work(id, request, active).catch((error: unknown) => {
      if (codeOf(error) !== 'interrupted') this.stopError ??= error;
    });
  }
}
