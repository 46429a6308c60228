// The workers of one lead that are running in this process. All that must outlive the process is in the lead's stream.
import { EventEmitter, setMaxListeners } from 'node:events';
import { type Turn, WorkerSlot, type Workers } from '../agent/index.js';
import { type Dimension, inboxOf, Roster, type Settlement, settlementAt } from '../conversation/index.js';
import { codeOf, LonghaulError } from '../core/index.js';
import { type Account, changesOf, type Ending, watch } from '../journal/index.js';
import { admit, isAnswered, memberFor, type Order, workerIdOf } from './admission.js';
import { runAttempt } from './attempt.js';
import { sweepCopies } from './copies.js';
import { cancelAndSettle, cancelAndSettleAll, isPause, recountBudgets, settle } from './finish.js';
import type { Lead } from './inheritance.js';
import { deliverUpdates, waitForWorkers } from './updates.js';
import { STOPPED_SHORT } from './workers.prompt.js';

/** Each is in the lead's state, so a model cannot queue them without end. */
const MAX_UNSETTLED = 1000;

interface Job {
  controller: AbortController;
  slot: WorkerSlot;
  done: Promise<unknown>;
}

export class WorkerPool implements Workers {
  readonly #roster: Roster;
  /** By conversation, from the moment that it is asked for. */
  readonly #jobs = new Map<string, Job>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #interrupt = () => {
    for (const { controller } of this.#jobs.values()) controller.abort();
  };
  #closed = false;
  /** Why a worker that nobody waits for has stopped unsettled: a question to the user, or a fault of the journal. */
  stoppage: unknown;

  constructor(readonly lead: Lead) {
    this.#roster = new Roster(lead.services.journal, lead.conversation.info.id);
    lead.signal.addEventListener('abort', this.#interrupt);
  }

  roster(): Promise<Roster> {
    return this.#roster.catchUp();
  }

  /** The conversations of the workers that are running or wait for a slot. */
  get busy(): string[] {
    return [...this.#jobs.keys()];
  }

  /** Runs a worker to its settlement. Throws `interrupted` or `awaiting_approval` if it only pauses. */
  run(order: Order): Promise<Settlement> {
    const id = workerIdOf(this.lead, order);
    return this.#claim(id, order.key, async (job) => {
      // The slot comes first, so that any number of callers can wait without a trace in the state.
      await job.slot.take();
      const stored = await this.#admit(order, job, false);
      return stored ?? this.#work(id, order, job);
    });
  }

  /** Starts a worker, and leaves its settlement to the lead's news. `stored` is the result of a finished key. */
  async spawn(order: Order): Promise<{ id: string; stored?: Settlement }> {
    const id = workerIdOf(this.lead, order);
    const member = (await this.roster()).members.get(order.key);
    if (order.call && member?.call === order.call) return { id };
    if (this.#jobs.size >= MAX_UNSETTLED)
      throw new LonghaulError(
        'too_many_workers',
        `${MAX_UNSETTLED} workers are unsettled. Wait for some of them first.`,
      );
    return new Promise((resolve, reject) => {
      this.#claim(id, order.key, async (job) => {
        const stored = await this.#admit(order, job, true);
        if (!stored) void job.slot.take(); // so that the count of free slots already allows for it
        resolve({ id, stored });
        if (!stored) await this.#workDetached(id, order, job);
      }).catch(reject);
    });
  }

  /** Starts again the workers that stopped with the lead. */
  async resume(): Promise<void> {
    const { services, conversation } = this.lead;
    for (const worker of Object.values(conversation.state.workers)) {
      if (worker.cancelled !== undefined) await cancelAndSettle(services, conversation, worker, worker.cancelled);
      else if (worker.detached) {
        const [entry] = await services.journal.read(conversation.info.id, worker.seq - 1, 1);
        const order = (entry?.event.type === 'worker_spawned' && entry.event.assignment) as unknown as Order;
        void this.#claim(worker.worker, worker.key, (job) => this.#workDetached(worker.worker, order, job));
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
    const job = this.#jobs.get(id);
    job?.controller.abort();
    await job?.done;
    const worker = conversation.state.workers[id];
    if (worker) await cancelAndSettle(services, conversation, worker, reason);
  }

  async cancelAll(reason: string): Promise<void> {
    await this.#stop();
    await cancelAndSettleAll(this.lead.services, this.lead.conversation, reason);
  }

  /** Workers stop with their lead: for good if it has ended for good, and otherwise until it goes on. */
  async close({ resumable }: Pick<Ending, 'resumable'>): Promise<void> {
    const { services, conversation, signal } = this.lead;
    this.#closed = true;
    signal.removeEventListener('abort', this.#interrupt);
    await (resumable ? this.#stop() : this.cancelAll('Its lead has ended.'));
    if (conversation.state.spawns === 0) return;
    // Those that an earlier process of this lead started may be at work still, with no job here.
    if (resumable && services.dispatcher.distributed) await recountBudgets(services, conversation);
    await sweepCopies(services, conversation.info, async (id) => {
      const settled = (await this.roster()).newestIn(id)?.settled;
      return settled !== undefined && settled.ending.error?.code !== 'no_patch';
    });
  }

  /** Waits, reading the lead's inbox meanwhile, until `look` finds something or the lead is interrupted. */
  until<T>(
    look: (spokenTo: boolean) => Promise<T | undefined> | T | undefined,
    signal = this.lead.signal,
  ): Promise<T | undefined> {
    const { services, conversation } = this.lead;
    const changes = (wake: () => void) => {
      this.#changes.on('change', wake);
      return () => void this.#changes.off('change', wake);
    };
    return watch([changes, changesOf(services.journal, inboxOf(conversation.info.id))], signal, async () =>
      look(await conversation.readInbox()),
    );
  }

  /** How many running workers have some of the lead's budget reserved. */
  reserving(dimension: Dimension): number {
    return Object.values(this.lead.conversation.state.workers).filter(
      ({ worker, held }) => held[dimension] && this.#jobs.has(worker),
    ).length;
  }

  /** Waits for one of those to end. Tells whether one has: none may, if a question to the lead stands. */
  async refund(dimension: Dimension): Promise<boolean> {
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
    await Promise.all([...this.#jobs.values()].map(({ done }) => done));
  }

  async #claim<T>(id: string, key: string, work: (job: Job) => Promise<T>): Promise<T> {
    if (this.#jobs.has(id))
      throw new LonghaulError(
        'duplicate_key',
        `The worker "${key}" is still live as ${id}. Wait for it, cancel it, or use another key.`,
      );
    const controller = new AbortController();
    setMaxListeners(0, controller.signal);
    if (this.#closed || this.lead.signal.aborted) controller.abort();
    const job: Job = {
      controller,
      slot: new WorkerSlot(this.lead.runScope.slots, controller.signal),
      done: Promise.resolve(),
    };
    this.#jobs.set(id, job);
    const result = work(job).finally(() => {
      controller.abort(); // a wait that was abandoned may still be queueing for a slot
      job.slot.leave();
      this.#jobs.delete(id);
      this.#changes.emit('change');
    });
    job.done = result.catch(() => {});
    return result;
  }

  async #admit(order: Order, { controller, slot }: Job, detached: boolean): Promise<Settlement | undefined> {
    const { services, conversation } = this.lead;
    const roster = await this.roster();
    const member = memberFor(roster, order);
    if (member?.settled && isAnswered(roster, member, order))
      return settlementAt(services.journal, conversation.info.id, member.settled.seq);
    if (controller.signal.aborted) throw new LonghaulError('interrupted', 'The team was interrupted.');
    if (member && !member.settled) {
      if (!detached) return undefined; // it stopped with an earlier process, and goes on now
      throw new LonghaulError(
        'duplicate_key',
        `The worker "${order.key}" waits for the user. Wait for it, or cancel it.`,
      );
    }
    // A model is told at once that the budget is short, and code waits for it.
    const refund = async (dimension: Dimension) => !detached && slot.parked(() => this.refund(dimension));
    await admit(this.lead, roster, order, { detached, refund });
    return undefined;
  }

  async #work(id: string, order: Order, { controller, slot }: Job): Promise<Settlement> {
    const { services, conversation } = this.lead;
    const worker = conversation.state.workers[id];
    if (!worker) throw new Error(`The worker ${id} has not been spawned.`);
    const patch = worker.workspace === 'isolated' ? (await this.roster()).newestIn(id)?.patch : undefined;
    const summary = await runAttempt(this.lead, { worker, order, patch, slot, signal: controller.signal });
    const { ending } = summary;
    if (!ending.resumable) return settle(services, conversation, worker, summary);
    // It may never go on, so the workers that stopped with it give back what they hold.
    if (!isPause(ending)) return cancelAndSettle(services, conversation, worker, STOPPED_SHORT, ending);
    if (summary.model) await conversation.record({ type: 'worker_paused', worker: id, bill: summary.bill });
    const { code = 'interrupted', message = 'The worker was interrupted.' } = ending.error ?? {};
    throw new LonghaulError(code, message);
  }

  async #workDetached(id: string, order: Order, job: Job): Promise<void> {
    await this.#work(id, order, job).catch((error: unknown) => {
      if (codeOf(error) !== 'interrupted') this.stoppage ??= error;
    });
  }
}
