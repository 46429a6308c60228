// Every worker that a conversation has spawned, read from its stream when someone asks.
import { type Entry, entriesOf, type Journal, type Spawn, type TurnSummary } from '../journal/index.js';

export interface Member
  extends Pick<Spawn, 'worker' | 'key' | 'name' | 'digest' | 'turn' | 'budget' | 'workspace' | 'call'> {
  /** The outcome of the worker's newest attempt. `seq` is the entry that holds the whole summary. */
  settled?: Pick<TurnSummary, 'ending' | 'bill'> & { seq: number };
  /** The blob that holds the worker's newest patch. */
  patch?: string;
}

export class Roster {
  /** The members by key, in the order of their first spawn. */
  readonly members = new Map<string, Member>();
  /** Maps each worker's conversation to the member that took its newest turn. */
  readonly #newest = new Map<string, Member>();
  #seq = 0;

  constructor(
    private readonly journal: Journal,
    private readonly lead: string,
  ) {}

  async catchUp(): Promise<this> {
    for await (const entry of entriesOf(this.journal, this.lead, this.#seq))
      if (entry.seq > this.#seq) this.#apply(entry);
    return this;
  }

  /** Finds a member by its conversation or by its key. */
  find(name: string): Member | undefined {
    return this.#newest.get(name) ?? this.members.get(name);
  }

  newestIn(conversation: string): Member | undefined {
    return this.#newest.get(conversation);
  }

  #apply({ seq, event }: Entry): void {
    this.#seq = seq;
    if (event.type === 'worker_spawned') {
      const { worker, key, name, digest, turn, budget, workspace, call } = event;
      const member = {
        worker,
        key,
        name,
        digest,
        turn,
        budget,
        workspace,
        call,
        patch: this.#newest.get(worker)?.patch,
      };
      this.members.set(key, member);
      this.#newest.set(worker, member);
    }
    const member = event.type === 'worker_settled' && this.members.get(event.key);
    if (!member) return;
    const { output: _, ...ending } = event.summary.ending;
    member.settled = { seq, ending, bill: event.summary.bill };
    member.patch = event.patch ?? member.patch;
  }
}

export async function readSettlement(journal: Journal, lead: string, seq: number) {
  const [entry] = await journal.read(lead, seq - 1, 1);
  if (entry?.event.type !== 'worker_settled') throw new Error(`Entry ${seq} of ${lead} is not a settlement.`);
  const { worker, key, summary, patch, kept } = entry.event;
  return { worker, key, summary, kept, patch: patch && (await journal.getBlob(lead, patch)) };
}

export type Settlement = Awaited<ReturnType<typeof readSettlement>>;
