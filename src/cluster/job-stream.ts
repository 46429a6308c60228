// The stream that holds a job, and all the messages between its sender and the worker process. Only the job's id goes
// to Temporal.

import type { PendingApproval, Relayed } from '../agent/index.js';
import { asStored, type Conversation, findOpenJob, jobStreamOf, type Storage } from '../conversation/index.js';
import { codeOf, LonghaulError } from '../core/index.js';
import {
  type Append,
  type Decision,
  type Ending,
  type Entry,
  entriesOf,
  ifFree,
  type Json,
  streamChanges,
  watch,
} from '../journal/index.js';
import type { TurnJob } from './job.js';
import { fromStoredJob, toStoredJob } from './stored-job.js';

type Failure = { code: string; message: string };

export type JobEvent =
  | { type: 'issued'; terms: Record<string, unknown> }
  /** This is written only for the root of a run, whose caller waits for the turn to start. */
  | { type: 'started' }
  | { type: 'halted' }
  /** `relay` and `ask` go to the sender, which must answer each with a `reply`. */
  | { type: 'relay'; relayed: Relayed }
  | { type: 'ask'; pending: PendingApproval }
  /** A reply to an `ask` that has neither a decision nor a failure withdraws the question. */
  | { type: 'reply'; to: number; decision?: Decision; failure?: Failure }
  | { type: 'closed'; ending: Ending }
  | { type: 'closed'; refusal: Failure };

export type Closing = Extract<JobEvent, { type: 'closed' }>;
/** Job events, each with the `seq` of its entry. */
export type JobEvents = readonly [number, JobEvent][];
/** `ticket` is the stored format's name for the number of the job that the event belongs to. */
type StoredEvent = JobEvent & { ticket: number };

const storedEvent = (entry: Entry | undefined) =>
  entry?.event.type === 'shelved' ? (entry.event.value as unknown as StoredEvent) : undefined;
const isOpen = (last: StoredEvent | undefined): last is StoredEvent => last !== undefined && last.type !== 'closed';

/**
 * One job's events. A conversation has at most one open job, and `number` is the `seq` of the entry that issued it.
 * When `lead` is given, every write is fenced by the lead's lease, so a process that has been replaced can neither
 * start nor stop its successor's workers.
 */
export class JobStream {
  readonly #streamId: string;

  private constructor(
    private readonly storage: Storage,
    readonly conversation: string,
    readonly number: number,
    private readonly lead?: Conversation,
  ) {
    this.#streamId = jobStreamOf(conversation);
  }

  static fromId(storage: Storage, id: string): JobStream {
    const at = id.lastIndexOf('#');
    return new JobStream(storage, id.slice(0, at), Number(id.slice(at + 1)));
  }

  static async findOpen(storage: Storage, conversation: string, lead?: Conversation): Promise<JobStream | undefined> {
    const open = await findOpenJob(storage.journal, conversation);
    return open === undefined ? undefined : new JobStream(storage, conversation, open, lead);
  }

  /**
   * Issues the job, unless the conversation already has an open one. Returns the open job's stream, and whether it is
   * new.
   */
  static async issue(storage: Storage, job: TurnJob, lead?: Conversation): Promise<[JobStream, isNew: boolean]> {
    const { id, namespace } = job.info;
    await storage.journal.open({ id: jobStreamOf(id), namespace, parent: id });
    for (;;) {
      const last = await storage.journal.last(jobStreamOf(id));
      const event = storedEvent(last);
      if (isOpen(event)) return [new JobStream(storage, id, event.ticket, lead), false];
      const stream = new JobStream(storage, id, (last?.seq ?? 0) + 1, lead);
      if (await stream.#append(stream.number - 1, { type: 'issued', terms: toStoredJob(job) })) return [stream, true];
    }
  }

  get id(): string {
    return `${this.conversation}#${this.number}`;
  }

  async readJob(): Promise<TurnJob> {
    const [entry] = await this.storage.journal.read(this.#streamId, this.number - 1, 1);
    const event = storedEvent(entry);
    if (event?.type === 'issued') return fromStoredJob(event.terms) as TurnJob;
    throw new LonghaulError(
      'unknown_job',
      `The journal has no turn ${this.id}. It was deleted, or the processes of this task queue differ in LONGHAUL_DATABASE_URL.`,
    );
  }

  /** Returns the `seq` of the new entry, or undefined if the job has been closed. */
  async add(event: JobEvent): Promise<number | undefined> {
    for (;;) {
      const length = await this.#lengthIfOpen();
      if (length === undefined) return undefined;
      if (await this.#append(length, event)) return length + 1;
    }
  }

  async readEvents(after = this.number): Promise<JobEvents> {
    const events: [number, JobEvent][] = [];
    for await (const entry of entriesOf(this.storage.journal, this.#streamId, after)) {
      const event = storedEvent(entry);
      if (event?.ticket !== this.number) break;
      events.push([entry.seq, event]);
    }
    return events;
  }

  /** Passes each new batch of events to `look`, until it returns a value or `signal` aborts. */
  follow<T>(
    signal: AbortSignal,
    look: (events: JobEvents) => Promise<T | undefined> | T | undefined,
    after = this.number,
  ): Promise<T | undefined> {
    let cursor = after;
    return watch([streamChanges(this.storage.journal, this.#streamId)], signal, async () => {
      const events = await this.readEvents(cursor);
      cursor = events.at(-1)?.[0] ?? cursor;
      return look(events);
    });
  }

  /**
   * Waits for the conversation's lease, whose holder may be dead, paused or working. Returns false once the job is
   * closed, and undefined if `signal` aborts. The caller must release the conversation in every case.
   */
  async acquire(conversation: Conversation, signal?: AbortSignal): Promise<boolean | undefined> {
    const { journal } = this.storage;
    return watch(
      [streamChanges(journal, this.conversation), streamChanges(journal, this.#streamId)],
      signal,
      async () => {
        if ((await this.#lengthIfOpen()) === undefined) return false;
        return (await ifFree(conversation.acquire())) && true;
      },
    );
  }

  async #lengthIfOpen(): Promise<number | undefined> {
    const last = await this.storage.journal.last(this.#streamId);
    const event = storedEvent(last);
    return isOpen(event) && event.ticket === this.number ? last?.seq : undefined;
  }

  async #append(after: number, event: JobEvent): Promise<boolean> {
    const { journal, clock, keys } = this.storage;
    const value = asStored({ ...event, ticket: this.number }, keys) as unknown as Json;
    const append: Append = { stream: this.#streamId, after, at: clock.now(), events: [{ type: 'shelved', value }] };
    return (this.lead?.appendElsewhere(append) ?? journal.append([append])).then(
      () => true,
      (error: unknown) => (codeOf(error) === 'journal_conflict' ? false : Promise.reject(error)),
    );
  }
}

export const findClosing = (events: JobEvents): Closing | undefined =>
  events.map(([, event]) => event).find((event) => event.type === 'closed');

export const hasEvent = (events: JobEvents, type: JobEvent['type']): boolean =>
  events.some(([, event]) => event.type === type);
