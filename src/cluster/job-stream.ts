// A turn that is to run in another process, and all that its two ends say to each other. Only its id goes to Temporal.

import type { PendingApproval, Relayed } from '../agent/index.js';
import { asStored, type Conversation, jobStreamOf, openJobIn, type Storage } from '../conversation/index.js';
import { codeOf, LonghaulError } from '../core/index.js';
import {
  type Append,
  changesOf,
  type Decision,
  type Ending,
  type Entry,
  entriesOf,
  ifFree,
  type Json,
  watch,
} from '../journal/index.js';
import type { TurnJob } from './job.js';
import { fromStoredJob, toStoredJob } from './stored-job.js';

type Failure = { code: string; message: string };

export type JobEvent =
  | { type: 'issued'; terms: Record<string, unknown> }
  /** Only for the root of a run, whose caller waits to hear it. */
  | { type: 'started' }
  | { type: 'halted' }
  /** These two go up to the sender, which owes each a `reply`. */
  | { type: 'relay'; relayed: Relayed }
  | { type: 'ask'; pending: PendingApproval }
  /** One with neither a decision nor a failure, to an `ask`, withdraws it. */
  | { type: 'reply'; to: number; decision?: Decision; failure?: Failure }
  | { type: 'closed'; ending: Ending }
  | { type: 'closed'; refusal: Failure };

export type Closing = Extract<JobEvent, { type: 'closed' }>;
/** Each with its number. */
export type JobEvents = readonly [number, JobEvent][];
type Stored = JobEvent & { ticket: number };

const noteIn = (entry: Entry | undefined) =>
  entry?.event.type === 'shelved' ? (entry.event.value as unknown as Stored) : undefined;
const isOpen = (last: Stored | undefined): last is Stored => last !== undefined && last.type !== 'closed';

/**
 * A conversation has at most one that is open. `number` is the entry that issued it. At a `lead`'s end every note is
 * fenced by that lead's lease, so a process that has been replaced can neither start nor stop its successor's workers.
 */
export class JobStream {
  readonly #stream: string;

  private constructor(
    private readonly storage: Storage,
    readonly conversation: string,
    readonly number: number,
    private readonly lead?: Conversation,
  ) {
    this.#stream = jobStreamOf(conversation);
  }

  static named(storage: Storage, id: string): JobStream {
    const at = id.lastIndexOf('#');
    return new JobStream(storage, id.slice(0, at), Number(id.slice(at + 1)));
  }

  static async openIn(storage: Storage, conversation: string, lead?: Conversation): Promise<JobStream | undefined> {
    const open = await openJobIn(storage.journal, conversation);
    return open === undefined ? undefined : new JobStream(storage, conversation, open, lead);
  }

  /** The ticket that is open, and whether it is this call's. */
  static async issue(storage: Storage, terms: TurnJob, lead?: Conversation): Promise<[JobStream, isNew: boolean]> {
    const { id, namespace } = terms.info;
    await storage.journal.open({ id: jobStreamOf(id), namespace, parent: id });
    for (;;) {
      const last = await storage.journal.last(jobStreamOf(id));
      const note = noteIn(last);
      if (isOpen(note)) return [new JobStream(storage, id, note.ticket, lead), false];
      const ticket = new JobStream(storage, id, (last?.seq ?? 0) + 1, lead);
      if (await ticket.#append(ticket.number - 1, { type: 'issued', terms: toStoredJob(terms) })) return [ticket, true];
    }
  }

  get id(): string {
    return `${this.conversation}#${this.number}`;
  }

  async terms(): Promise<TurnJob> {
    const [entry] = await this.storage.journal.read(this.#stream, this.number - 1, 1);
    const note = noteIn(entry);
    if (note?.type === 'issued') return fromStoredJob(note.terms) as TurnJob;
    throw new LonghaulError(
      'unknown_job',
      `The journal has no turn ${this.id}. It was deleted, or the processes of this task queue differ in LONGHAUL_DATABASE_URL.`,
    );
  }

  /** Returns the note's number, or nothing if the ticket has been closed. */
  async add(note: JobEvent): Promise<number | undefined> {
    for (;;) {
      const length = await this.#lengthIfOpen();
      if (length === undefined) return undefined;
      if (await this.#append(length, note)) return length + 1;
    }
  }

  async notes(after = this.number): Promise<JobEvents> {
    const notes: [number, JobEvent][] = [];
    for await (const entry of entriesOf(this.storage.journal, this.#stream, after)) {
      const note = noteIn(entry);
      if (note?.ticket !== this.number) break;
      notes.push([entry.seq, note]);
    }
    return notes;
  }

  /** Shows `look` each new batch of notes, until it finds something or `signal` aborts. */
  follow<T>(
    signal: AbortSignal,
    look: (notes: JobEvents) => Promise<T | undefined> | T | undefined,
    after = this.number,
  ): Promise<T | undefined> {
    let cursor = after;
    return watch([changesOf(this.storage.journal, this.#stream)], signal, async () => {
      const notes = await this.notes(cursor);
      cursor = notes.at(-1)?.[0] ?? cursor;
      return look(notes);
    });
  }

  /**
   * Waits for the conversation's lease, whose holder may be dead, paused or at work. False once the ticket is
   * closed, and undefined if `signal` aborts. The caller releases the conversation in any case.
   */
  async acquire(conversation: Conversation, signal?: AbortSignal): Promise<boolean | undefined> {
    const { journal } = this.storage;
    return watch([changesOf(journal, this.conversation), changesOf(journal, this.#stream)], signal, async () => {
      if ((await this.#lengthIfOpen()) === undefined) return false;
      return (await ifFree(conversation.acquire())) && true;
    });
  }

  async #lengthIfOpen(): Promise<number | undefined> {
    const last = await this.storage.journal.last(this.#stream);
    const note = noteIn(last);
    return isOpen(note) && note.ticket === this.number ? last?.seq : undefined;
  }

  async #append(after: number, note: JobEvent): Promise<boolean> {
    const { journal, clock, keys } = this.storage;
    const value = asStored({ ...note, ticket: this.number }, keys) as unknown as Json;
    const append: Append = { stream: this.#stream, after, at: clock.now(), events: [{ type: 'shelved', value }] };
    return (this.lead?.appendElsewhere(append) ?? journal.append([append])).then(
      () => true,
      (error: unknown) => (codeOf(error) === 'journal_conflict' ? false : Promise.reject(error)),
    );
  }
}

export const closingIn = (notes: JobEvents): Closing | undefined =>
  notes.map(([, note]) => note).find((note) => note.type === 'closed');

export const has = (notes: JobEvents, type: JobEvent['type']): boolean => notes.some(([, note]) => note.type === type);
