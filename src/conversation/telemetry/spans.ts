// Turns a conversation's entries into spans, by the GenAI semantic conventions. Spans hold only names, counts and
// codes, because a message, an argument, a result or an error's text may hold a user's data.

import {
  type Attributes,
  type Context,
  context,
  diag,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import {
  type Charge,
  callsOf,
  type JournalEvent,
  type PrefixBreak,
  type Setup,
  type StreamInfo,
} from '../../journal/index.js';
import { conventionalNames } from '../../model/index.js';
import type { State } from '../state.js';
import { createInstruments, SCOPE } from './metrics.js';

type EventOf<Type> = Extract<JournalEvent, { type: Type }>;

interface Operation {
  name: 'invoke_agent' | 'chat' | 'execute_tool';
  span: Span;
  /** The context in which child spans start. */
  inside: Context;
  /** The attributes that have few enough values to label a metric with. */
  labels: Attributes;
  startedAt: number;
}

/** The turns that this process is working on, by conversation, so that their workers' spans can nest under them. */
const turns = new Map<string, Context>();

export const reportFault = (error: unknown): void => diag.error('Longhaul could not record telemetry.', error);

function modelOf(setup: Setup | undefined): { id: string; labels: Attributes } {
  const { provider, id } = conventionalNames(setup?.model ?? '');
  return { id, labels: { 'gen_ai.provider.name': provider, 'gen_ai.request.model': id } };
}

/** An unknown value is left out. */
const attributesOf = ({ usage, usd, assumedUsd }: Charge): Attributes => ({
  'gen_ai.usage.input_tokens': usage?.inputTokens,
  'gen_ai.usage.output_tokens': usage?.outputTokens,
  'gen_ai.usage.cache_read.input_tokens': usage?.cacheReadTokens,
  'gen_ai.usage.cache_write.input_tokens': usage?.cacheWriteTokens,
  'longhaul.cost_usd': assumedUsd === undefined ? (usd ?? undefined) : undefined,
});

export class Spans {
  readonly #tracer = trace.getTracer(SCOPE);
  readonly #instruments = createInstruments();
  readonly #caller = context.active();
  readonly #calls = new Map<string, Operation>();
  #turn: Operation | undefined;
  #request: Operation | undefined;

  constructor(private readonly info: StreamInfo) {}

  observe(event: JournalEvent, state: State): void {
    switch (event.type) {
      case 'turn_started':
      case 'turn_resumed':
        return this.#startTurn(event, state.setup);
      case 'configured':
        return this.#reconfigure(event.setup);
      case 'turn_finished':
        return this.#endTurn(event, state);
      case 'request_started':
        return this.#startRequest(event, state.setup);
      case 'request_failed':
        return this.#failRequest(event);
      case 'replied':
        this.#request?.span.setAttributes({
          'gen_ai.response.finish_reasons': [
            event.finish === 'stop' && callsOf(event.parts).length ? 'tool_call' : event.finish,
          ],
          'gen_ai.usage.reasoning.output_tokens': event.reasoningTokens || undefined,
        });
        return this.#endRequest(event.charge, event.prefix.broke);
      case 'summarised':
        return this.#endRequest(event.charge, event.broke);
      case 'renewed':
        return this.#endRequest(event.charge);
      case 'call_started':
        this.#calls.set(event.id, this.#startCall(event));
        return;
      case 'call_finished':
        return this.#endCall(event, state.setup);
      case 'spent':
        return this.#instruments.cost.add(event.usd, this.#calls.get(event.id)?.labels);
      case 'rebased':
        return this.#mark('rebase', { reason: event.rebase.reason, folded_calls: event.rebase.fold.length });
      case 'approval_requested':
        return this.#mark('approval.requested', { kind: event.request.kind });
      case 'approval_decided':
        return this.#mark('approval.decided', { approved: event.approved });
      case 'checked':
        return this.#mark('check', { subject: event.subject, passed: event.passed });
      default:
        return;
    }
  }

  #start(name: Operation['name'], subject: string, parent: Context, own: Attributes, more: Attributes): Operation {
    const labels = { 'gen_ai.operation.name': name, ...own };
    const kind = name === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL;
    const attributes = { ...labels, 'gen_ai.conversation.id': this.info.id, ...more };
    const span = this.#tracer.startSpan(`${name} ${subject}`.trim(), { kind, attributes }, parent);
    return { name, span, inside: trace.setSpan(parent, span), labels, startedAt: performance.now() };
  }

  #end({ name, span, labels, startedAt }: Operation, errorType?: string): void {
    const failure = errorType ? { 'error.type': errorType } : {};
    if (errorType) span.setAttributes(failure).setStatus({ code: SpanStatusCode.ERROR });
    this.#instruments.durations[name].record((performance.now() - startedAt) / 1000, { ...labels, ...failure });
    span.end();
  }

  #mark(name: string, attributes: Attributes): void {
    this.#turn?.span.addEvent(`longhaul.${name}`, attributes);
  }

  #startTurn({ type }: EventOf<'turn_started' | 'turn_resumed'>, setup: Setup | undefined): void {
    const name = typeof setup?.profile.name === 'string' ? setup.profile.name : '';
    const labels = { ...modelOf(setup).labels, ...(name && { 'gen_ai.agent.name': name }) };
    const parent = turns.get(this.info.parent ?? '') ?? this.#caller;
    this.#turn = this.#start('invoke_agent', name, parent, labels, { 'longhaul.resumed': type === 'turn_resumed' });
    turns.set(this.info.id, this.#turn.inside);
  }

  /** A later turn's change of model is recorded just after its start. */
  #reconfigure(setup: Setup): void {
    this.#turn?.span.setAttributes(Object.assign(this.#turn.labels, modelOf(setup).labels));
  }

  #endTurn({ ending }: EventOf<'turn_finished'>, { turn: progress }: State): void {
    const turn = this.#turn;
    const unfinished = [...this.#calls.values(), ...(this.#request ? [this.#request] : [])];
    turns.delete(this.info.id);
    this.#calls.clear();
    this.#turn = this.#request = undefined;
    for (const operation of unfinished) this.#end(operation, 'interrupted');
    if (!turn) return;
    turn.span.setAttributes({
      'longhaul.outcome': ending.outcome,
      'longhaul.checked': ending.checked,
      'longhaul.turn.rounds': progress?.rounds,
      'longhaul.turn.cost_usd': progress?.bill.unknownRequests ? undefined : progress?.bill.knownUsd,
    });
    this.#end(turn, ending.outcome === 'succeeded' ? undefined : (ending.error?.code ?? ending.outcome));
  }

  /** One span covers a request with its retries. */
  #startRequest({ purpose }: EventOf<'request_started'>, setup: Setup | undefined): void {
    const { id, labels } = modelOf(setup);
    this.#request ??= this.#start('chat', id, this.#turn?.inside ?? this.#caller, labels, {
      'longhaul.purpose': purpose,
    });
  }

  #failRequest({ charge, retryInMs, overflow }: EventOf<'request_failed'>): void {
    const request = this.#request;
    // If there is no span, another process sent the request.
    if (!request) return;
    if (retryInMs === undefined)
      return this.#endRequest(charge, undefined, overflow ? 'context_overflow' : 'request_failed');
    request.span.addEvent('longhaul.retry', { delay_ms: retryInMs });
    if (charge) this.#instruments.charge(charge, request.labels);
  }

  #endRequest(charge: Charge | undefined, broke?: PrefixBreak, errorType?: string): void {
    const request = this.#request;
    if (!request) return;
    this.#request = undefined;
    if (charge) {
      request.span.setAttributes(attributesOf(charge));
      this.#instruments.charge(charge, request.labels);
    }
    if (broke) {
      const { where, planned, tokensLost } = broke;
      request.span.addEvent('longhaul.cache.break', { where, planned, tokens_lost: tokensLost });
      this.#instruments.breaks.add(1, { ...request.labels, 'longhaul.planned': planned });
    }
    this.#end(request, errorType);
  }

  #startCall({ id, name, parent }: EventOf<'call_started' | 'call_finished'>): Operation {
    const outer = this.#calls.get(parent ?? '') ?? this.#turn;
    const labels = { 'gen_ai.tool.name': name, 'gen_ai.tool.type': 'function' };
    return this.#start('execute_tool', name, outer?.inside ?? this.#caller, labels, { 'gen_ai.tool.call.id': id });
  }

  /** A refused call has no start event. A call that another process left open is closed before the turn begins. */
  #endCall(event: EventOf<'call_finished'>, setup: Setup | undefined): void {
    if (!this.#turn) return;
    const started = this.#calls.get(event.id);
    this.#calls.delete(event.id);
    // A tool name that the model made up is model output, and would also add a new series to every metric.
    const name = setup?.tools.some((tool) => tool.name === event.name) ? event.name : '_OTHER';
    this.#end(
      started ?? this.#startCall({ ...event, name }),
      event.result.isError ? (started ? 'tool_error' : 'refused') : undefined,
    );
  }
}
