// Reads the status of a run's workers from the journal alone, so that any process can watch them.

import { withUnrecorded } from '../agent/index.js';
import { openCalls } from '../context/index.js';
import { addBill, catchUp, emptyBill, isActive, type Member, Roster, type State } from '../conversation/index.js';
import { type Bill, type Journal, type StreamInfo } from '../journal/index.js';
import { describeCall } from '../tools/index.js';
import { describeEnding } from './describe.js';

export interface WorkerNode {
  id: string;
  key: string;
  name: string;
  /** `queued`, `running`, `waiting` (for its workers), `asking`, `interrupted`, or how it ended. */
  status: string;
  settled: boolean;
  /** The call that the worker is running, or the question that it has asked. */
  doing?: string;
  /** When the worker last wrote to the journal. */
  activeAt: number;
  /** The bill of the worker and of all the workers beneath it. */
  bill: Bill;
  /** The part of `bill` that has not yet been added to the lead's bill. */
  uncounted: Bill;
  workers: WorkerNode[];
}

function activityOf({ turn, context, workers }: State): Pick<WorkerNode, 'status' | 'doing'> {
  const [call] = openCalls(context);
  const question =
    turn?.approvals.find(({ approved }) => !approved)?.question ??
    (call?.name === 'ask_parent' ? call.input.question : undefined);
  if (typeof question === 'string') return { status: 'asking', doing: question };
  const waits = Object.values(workers).some(
    (worker) => !worker.detached || turn?.answered || call?.name === 'await_event',
  );
  return waits ? { status: 'waiting' } : { status: 'running', doing: call && describeCall(call.name, call.input) };
}

/** Reads a conversation's tree of workers. Each `read` fetches only the entries that were written since the last. */
export class TreeReader {
  readonly #roster: Roster;
  readonly #readers = new Map<string, TreeReader>();
  /** The nodes of settled workers, by the `seq` of the entry that settled them. */
  readonly #settled = new Map<number, WorkerNode>();
  #state: State | undefined;

  constructor(
    private readonly journal: Journal,
    private readonly info: Pick<StreamInfo, 'id'>,
  ) {
    this.#roster = new Roster(journal, info.id);
  }

  /** Returns the workers in the order in which they were spawned. */
  async read(): Promise<WorkerNode[]> {
    const state = await this.#catchUp();
    if (state.spawns === 0) return [];
    const leased = await isActive(this.journal, this.info.id);
    const nodes: WorkerNode[] = [];
    for (const member of (await this.#roster.catchUp()).members.values())
      nodes.push(
        (member.settled && this.#settled.get(member.settled.seq)) || (await this.#readNode(member, state, leased)),
      );
    return nodes;
  }

  async #readNode(
    { worker: id, key, name, turn, settled }: Member,
    lead: State,
    leadIsLeased: boolean,
  ): Promise<WorkerNode> {
    const reader = this.#readers.get(id) ?? new TreeReader(this.journal, { id });
    const workers = this.#roster.newestIn(id)?.key === key ? await reader.read() : [];
    const base = { id, key, name, workers, activeAt: (await this.journal.last(id))?.at ?? 0 };
    if (settled) {
      const node = {
        ...base,
        status: describeEnding(settled.ending),
        settled: true,
        bill: settled.bill,
        uncounted: emptyBill(),
      };
      this.#readers.delete(id);
      this.#settled.set(settled.seq, node);
      return node;
    }
    this.#readers.set(id, reader);
    const state = await reader.#catchUp();
    const begun = state.turns === turn;
    const leased = begun && (await this.journal.isLeased(id));
    const recorded = structuredClone((begun && state.turn?.bill) || emptyBill());
    const bill = begun && !leased ? withUnrecorded(recorded, { pending: state.pending }) : recorded;
    for (const worker of workers) addBill(bill, worker.uncounted);
    const uncounted = structuredClone(bill);
    addBill(uncounted, lead.workers[id]?.counted ?? emptyBill(), -1);
    const activity = begun ? activityOf(state) : undefined;
    const active = activity && (activity.status === 'asking' || leased);
    return {
      ...base,
      ...(active ? activity : { status: leadIsLeased ? 'queued' : 'interrupted' }),
      settled: false,
      bill,
      uncounted,
    };
  }

  async #catchUp(): Promise<State> {
    this.#state = await catchUp(this.journal, this.info.id, this.#state);
    return this.#state;
  }
}
