// A conversation's journal, read once from start to end: what was said and done, and every request with its charge.
import { addRound, type Call, callsIn, callTokens, emptyContext, itemTokens } from '../../context/index.js';
import { abridged, tokensIn } from '../../core/index.js';
import {
  type Charge,
  type Entry,
  entriesOf,
  type Journal,
  type JournalEvent,
  type JsonObject,
  type PrefixBreak,
  type PriceList,
  type Purpose,
  type Rates,
  type Rebase,
  type RebaseReason,
  type Setup,
  textOf,
} from '../../journal/index.js';
import { describeCall } from '../../tools/index.js';
import { type Remark, remarksOn } from '../text/remarks.js';

export interface Request {
  purpose: Purpose;
  /** From 1, across all turns. Renewals and failed requests are not rounds. */
  round?: number;
  at: number;
  charge: Charge;
  rates?: Rates;
  prices?: PriceList;
  windowTokens?: number;
  /** In estimated tokens: the prompt, what it gained since the last round, and what short answers kept out of that. */
  size: { prompt: number; added: number; spared: number };
  /** The rebase since the last round. */
  rebase?: { reason: RebaseReason; calls: number };
  broke?: PrefixBreak;
}

export interface CallRecord {
  id: string;
  name: string;
  title: string;
  input: string;
  result?: { text: string; isError: boolean };
  /** Approvals and spend. */
  remarks: Remark[];
  /** The calls that its program made. */
  nested: CallRecord[];
  /** The estimated tokens of the call with its result, the round that made it, and the last round that carried it. */
  life?: { tokens: number; madeIn: number; foldedAfter?: number };
}

export type Step =
  | { kind: 'user'; label: 'Task' | 'Message'; text: string }
  | { kind: 'round'; round: number; request: Request; text: string; reasoning: string; calls: CallRecord[] }
  | ({ kind: 'remark' } & Remark);

export interface Story {
  steps: Step[];
  requests: Request[];
  calls: CallRecord[];
  /** What tools reported as their own cost. */
  toolUsd: number;
  /** Whether a check accepted the newest turn that has ended. */
  checked?: boolean;
  /** Why that turn failed, or which limit it reached. */
  error?: string;
  startedAt: number;
  endedAt: number;
}

type EventOf<Type> = Extract<JournalEvent, { type: Type }>;

const UNCOUNTED: Charge = { usage: null, usd: null };

/** A field a line, so that code and file contents read as they were written. */
export const inputText = (input: JsonObject): string =>
  Object.entries(input)
    .map(([name, value]) => {
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      return `${name}:${text?.includes('\n') ? '\n' : ' '}${text}`;
    })
    .join('\n');

class Reader {
  readonly story: Story = { steps: [], requests: [], calls: [], toolUsd: 0, startedAt: 0, endedAt: 0 };
  readonly #calls = new Map<string, CallRecord>();
  /** The calls that the model can still see. */
  readonly #inSight = new Map<string, { seq: number; call: Call }>();
  readonly #approvals = new Map<string, Remark>();
  /** Holds only the newest reply, whose size is known once its results are in. */
  #newest = emptyContext();
  #since = { said: 0, spared: 0 };
  #rebase: Request['rebase'];
  #model: Pick<Request, 'prices' | 'windowTokens'> & { name?: string } = {};
  #pending: Request | undefined;
  #rounds = 0;
  /** A fork's entries are numbered on from its lead's. */
  #base = 0;

  constructor(private readonly maxChars: number) {}

  read({ seq, at, event }: Entry): void {
    this.story.startedAt ||= at;
    this.story.endedAt = at;
    this.#follow(this.#base + seq, at, event);
    for (const remark of [remarksOn(event)].flat())
      this.story.steps.push({ kind: 'remark', ...remark, text: this.#cut(remark.text ?? '') });
  }

  /** With folding off, a repeated read would have been sent whole. */
  spare(chars: number): void {
    this.#since.spared += tokensIn(Math.max(0, chars));
  }

  end(): Story {
    if (this.#pending) {
      this.#settle(UNCOUNTED);
      this.story.steps.push({ kind: 'remark', tone: 'plain', title: 'A request was sent, and no reply is recorded' });
    }
    return this.story;
  }

  #follow(seq: number, at: number, event: JournalEvent): void {
    switch (event.type) {
      case 'forked':
        return this.#inherit(event);
      case 'configured':
        return this.#configure(event.setup);
      case 'priced':
        this.#model.prices = event.listed ?? undefined;
        return;
      case 'turn_started':
        this.#count(...Object.values(event.note));
        return this.#say('Task', event.task);
      case 'delivered':
        for (const { text } of event.messages) this.#say('Message', text);
        return;
      case 'noted':
        return this.#count(...Object.values(event.sections));
      case 'noticed':
        return this.#count(event.text);
      case 'checked':
        return this.#count(event.passed ? '' : event.text);
      case 'request_started':
        return this.#start(at, event);
      case 'request_failed':
      case 'renewed':
        return this.#settle(event.charge);
      case 'replied':
        return this.#reply(seq, event);
      case 'summarised':
        return this.#round(event.charge, event.broke, { text: event.text, reasoning: '', calls: [] });
      case 'rebased':
        return this.#fold(event.rebase);
      case 'call_started':
        this.#callOf(event.id, event.name, event.input, event.parent);
        return;
      case 'call_finished':
        return this.#finish(event);
      case 'approval_requested':
        return this.#ask(event);
      case 'approval_decided':
        return this.#decide(event);
      case 'turn_finished':
        this.story.checked = event.ending.checked;
        this.story.error = event.ending.error?.message;
        return;
      case 'spent':
        this.story.toolUsd += event.usd;
        this.#calls.get(event.id)?.remarks.push({ tone: 'plain', title: `It spent $${event.usd}` });
        return;
      default:
        return;
    }
  }

  #cut(text: string): string {
    return abridged(text, this.maxChars);
  }

  #count(...texts: string[]): void {
    for (const text of texts) this.#since.said += tokensIn(text.length);
  }

  #say(label: 'Task' | 'Message', text: string): void {
    this.#count(text);
    this.story.steps.push({ kind: 'user', label, text: this.#cut(text) });
  }

  #inherit({ base, inherited }: EventOf<'forked'>): void {
    const { setup, priced } = inherited as { setup?: Setup; priced?: { listed: PriceList | null } };
    this.#base = base;
    if (setup) this.#configure(setup);
    this.#model.prices = priced?.listed ?? undefined;
  }

  #configure(setup: Setup): void {
    const { context } = setup.profile as { context?: { windowTokens?: number } };
    const prices = setup.model === this.#model.name ? this.#model.prices : undefined;
    this.#model = { name: setup.model, prices, windowTokens: context?.windowTokens };
  }

  #start(at: number, { purpose, rates, estimateTokens }: EventOf<'request_started'>): void {
    const { prices, windowTokens = prices?.contextWindow } = this.#model;
    const added = this.#newest.items.reduce((tokens, item) => tokens + itemTokens(item), this.#since.said);
    const size = { prompt: estimateTokens, added, spared: this.#since.spared };
    this.#pending = { purpose, at, charge: UNCOUNTED, rates, prices, windowTokens, size };
  }

  /** A request that was refused outright has no charge. */
  #settle(charge: Charge | undefined): void {
    if (this.#pending && charge) this.story.requests.push(Object.assign(this.#pending, { charge }));
    this.#pending = undefined;
  }

  #round(
    charge: Charge,
    broke: PrefixBreak | undefined,
    said: { text: string; reasoning: string; calls: CallRecord[] },
  ): void {
    if (!this.#pending) return;
    const round = ++this.#rounds;
    const request = Object.assign(this.#pending, { round, broke, rebase: this.#rebase });
    this.#settle(charge);
    const [text, reasoning] = [this.#cut(said.text), this.#cut(said.reasoning)];
    this.story.steps.push({ kind: 'round', round, request, text, reasoning, calls: said.calls });
    this.#newest = emptyContext();
    this.#since = { said: 0, spared: 0 };
    this.#rebase = undefined;
  }

  #reply(seq: number, { parts, reasoningTokens, charge, prefix }: EventOf<'replied'>): void {
    const reasoning = parts.map((part) => (part.type === 'reasoning' ? part.text : '')).join('');
    const calls: CallRecord[] = [];
    this.#round(charge, prefix.broke, { text: textOf(parts), reasoning, calls });
    addRound(this.#newest, seq, parts, reasoningTokens);
    for (const call of this.#newest.items.flatMap(callsIn)) {
      this.#inSight.set(call.id, { seq, call });
      calls.push(this.#callOf(call.id, call.name, call.input));
    }
  }

  #callOf(id: string, name: string, input: JsonObject, parent?: string): CallRecord {
    const known = this.#calls.get(id);
    if (known) return known;
    const call = {
      id,
      name,
      title: describeCall(name, input),
      input: this.#cut(inputText(input)),
      remarks: [],
      nested: [],
    };
    this.#calls.set(id, call);
    if (parent) this.#calls.get(parent)?.nested.push(call);
    else this.story.calls.push(call);
    return call;
  }

  #finish({ id, name, result, parent }: EventOf<'call_finished'>): void {
    // A program's call that was refused never started, so its arguments are not on record.
    const record = this.#callOf(id, name, {}, parent);
    const image = result.image ? `\n[an image, ${result.image.mediaType}]` : '';
    record.result = { text: this.#cut(result.text) + image, isError: result.isError };
    const call = this.#inSight.get(id)?.call;
    if (!call) return;
    call.result = result;
    record.life = { tokens: callTokens(call), madeIn: this.#rounds };
  }

  #fold({ reason, fold, evict }: Rebase): void {
    const evicted = evict ? [...this.#inSight].flatMap(([id, { seq }]) => (seq < evict.before ? id : [])) : [];
    const gone = [...fold, ...evicted].filter((id) => this.#inSight.delete(id));
    for (const id of gone) {
      const life = this.#calls.get(id)?.life;
      if (life) life.foldedAfter = this.#rounds;
    }
    const earlier = this.#rebase ?? { reason, calls: 0 };
    this.#rebase = { reason: evict ? reason : earlier.reason, calls: earlier.calls + gone.length };
  }

  #ask({ id, call, request }: EventOf<'approval_requested'>): void {
    const remark = { kind: 'remark', tone: 'plain', title: 'Not answered', text: this.#cut(request.question) } as const;
    this.#approvals.set(id, remark);
    (this.#calls.get(call)?.remarks ?? this.story.steps).push(remark);
  }

  #decide({ id, approved, always, reason, answer }: EventOf<'approval_decided'>): void {
    const remark = this.#approvals.get(id);
    if (!remark) return;
    remark.tone = approved ? 'good' : 'bad';
    remark.title = approved ? `Approved${always ? ' for good' : ''}` : 'Denied';
    if (answer) Object.assign(remark, { title: 'Answered', text: `${remark.text}\nAnswer: ${this.#cut(answer)}` });
    if (reason) remark.text += `\nReason: ${this.#cut(reason)}`;
  }
}

/** Each text is abridged to `maxChars`, so that the story of a long run fits in memory. */
export async function storyOf(journal: Journal, conversation: string, maxChars: number): Promise<Story> {
  const reader = new Reader(maxChars);
  for await (const entry of entriesOf(journal, conversation)) {
    reader.read(entry);
    const result = entry.event.type === 'call_finished' ? entry.event.result : undefined;
    if (result?.basedOn && result.blob)
      reader.spare((await journal.getBlob(conversation, result.blob)).length - result.text.length);
  }
  return reader.end();
}
