import { context, metrics, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import {
  BatchSpanProcessor,
  InMemorySpanExporter,
  NodeTracerProvider,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-node';
import { afterEach, expect, onTestFinished, test } from 'vitest';
import { ALL, calls, spawn, team } from '../../../test/cast.js';
import { agent, call, eventually, linesOf } from '../../../test/harness.js';
import { scriptedModel } from '../../testing/index.js';
import { createObserver, flushTelemetry } from './index.js';

afterEach(() => [trace, metrics, context, propagation].forEach((api) => api.disable()));

function traced() {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  return (prefix = '') => exporter.getFinishedSpans().filter(({ name }) => name.startsWith(prefix));
}

function metered() {
  const exporter = new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE);
  const provider = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter })] });
  metrics.setGlobalMeterProvider(provider);
  onTestFinished(() => provider.shutdown());
  return async () => {
    await provider.forceFlush();
    const all = exporter
      .getMetrics()
      .at(-1)
      .scopeMetrics.flatMap((scope) => scope.metrics);
    return Object.fromEntries(all.map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints]));
  };
}

const idOf = (span) => span.spanContext().spanId;
const parentOf = (span) => span.parentSpanContext?.spanId;

test('nothing observes a run unless a provider is registered', async () => {
  expect(await createObserver({ id: 'a', namespace: 'default' })).toBeUndefined();
});

test("a turn is a span under the caller's, with its requests and calls beneath it, and none of their content", async () => {
  const spans = traced();
  const script = [
    { text: 'PRIVATE', ...call('read_file', { path: 'PRIVATE' }) },
    call('read_file', { path: 'PRIVATE.gone' }),
    'PRIVATE',
  ];
  const { run } = await agent({ script, files: { PRIVATE: linesOf('PRIVATE') } });
  const result = await trace
    .getTracer('test')
    .startActiveSpan('handle', (span) =>
      run({ task: 'PRIVATE', profile: { name: 'reader' } }).finally(() => span.end()),
    );

  const [turn] = spans('invoke_agent reader');
  const [chats, tools] = [spans('chat claude-opus-5-5'), spans('execute_tool read_file')];
  expect(parentOf(turn)).toBe(idOf(spans('handle')[0]));
  expect([...chats, ...tools].map(parentOf)).toEqual(Array(5).fill(idOf(turn)));
  expect(turn.attributes).toMatchObject({
    'gen_ai.conversation.id': result.conversation,
    'longhaul.turn.cost_usd': result.costUsd,
  });
  expect(chats[0].kind).toBe(SpanKind.CLIENT);
  expect(chats[0].attributes).toMatchObject({
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'anthropic',
    'gen_ai.response.finish_reasons': ['tool_call'],
  });
  const total = (name) => chats.reduce((sum, { attributes }) => sum + attributes[`gen_ai.usage.${name}`], 0);
  expect(result.usage.cacheReadTokens).toBeGreaterThan(0);
  expect(['input_tokens', 'cache_read.input_tokens', 'cache_write.input_tokens', 'output_tokens'].map(total)).toEqual(
    Object.values(result.usage),
  );
  expect(tools.map(({ status }) => status.code)).toEqual([SpanStatusCode.UNSET, SpanStatusCode.ERROR]);
  expect(
    JSON.stringify(spans().map(({ name, attributes, events, status }) => [name, attributes, events, status])),
  ).not.toContain('PRIVATE');
});

test('the counters add up to the bill, with a meter provider alone', async () => {
  const collect = metered();
  const { run } = await agent({ script: [call('list_files'), 'Done.'] });
  const { usage, costUsd } = await run();

  const points = await collect();
  const counter = (name) => points[`gen_ai.client.inference.usage.${name}`][0].value;
  expect(['input_tokens', 'cache_read.input_tokens', 'cache_write.input_tokens', 'output_tokens'].map(counter)).toEqual(
    Object.values(usage),
  );
  expect(points['longhaul.cost'][0].value).toBeCloseTo(costUsd, 9);
  const counts = ['client.inference', 'execute_tool', 'invoke_agent'].map(
    (name) => points[`gen_ai.${name}.duration`][0].value.count,
  );
  expect(counts).toEqual([2, 1, 1]);
});

test('a count or a price that is unknown is left out, not given as zero', async () => {
  const [spans, collect] = [traced(), metered()];
  const { run } = await agent({ runtime: { model: scriptedModel([{ text: 'Done.', usage: null }]) } });
  await run();

  expect(
    spans()
      .flatMap(({ attributes }) => Object.keys(attributes))
      .join(),
  ).not.toMatch(/usage|cost/);
  const points = await collect();
  expect(points['longhaul.cost']).toBeUndefined();
  expect(points['longhaul.unknown_cost.requests'][0].value).toBe(1);
});

test('one span covers a request and its retries, and an interrupt leaves none open', async () => {
  const spans = traced();
  const busy = { fail: { status: 429, headers: { 'retry-after-ms': '1' } } };
  const { start, provider } = await agent({ script: [busy, call('list_files'), { fail: 'stall' }] });
  const controller = new AbortController();
  const run = await start({}, { signal: controller.signal });
  await eventually(() => expect(provider.requests).toHaveLength(3));
  controller.abort();
  await run.result;

  expect(spans('chat').map(({ events, status }) => [events.length, status.code])).toEqual([
    [1, SpanStatusCode.UNSET],
    [0, SpanStatusCode.ERROR],
  ]);
  expect(spans('invoke_agent')[0].attributes).toMatchObject({
    'longhaul.outcome': 'interrupted',
    'error.type': 'interrupted',
  });
});

test.each(['onStart', 'onEnd'])('a processor whose %s throws does the run no harm', async (method) => {
  let thrown = 0;
  const processor = { onStart() {}, onEnd() {}, forceFlush: async () => {}, shutdown: async () => {} };
  processor[method] = () => {
    throw new Error(`fault ${++thrown}`);
  };
  new NodeTracerProvider({ spanProcessors: [processor] }).register();
  const { run } = await agent({ script: [call('list_files'), 'Done.'] });

  expect(await run()).toMatchObject({ outcome: 'succeeded', text: 'Done.' });
  expect(thrown).toBeGreaterThan(0);
});

test("a worker's turn is beneath its lead's, and a program's calls beneath the program", async () => {
  const spans = traced();
  const { lead } = await team({
    lead: [calls(spawn('hand'), ALL), call('run_code', { code: 'await api.list_files({});' })],
    hand: [],
  });
  await lead({ profile: { name: 'boss', tools: { run_code: true } } });

  expect(parentOf(spans('invoke_agent worker')[0])).toBe(idOf(spans('invoke_agent boss')[0]));
  expect(parentOf(spans('execute_tool list_files')[0])).toBe(idOf(spans('execute_tool run_code')[0]));
});

test('a name that the model made up for a tool is not recorded', async () => {
  const spans = traced();
  await (await agent({ script: [call('PRIVATE'), call('read_file', { path: 7 }), 'Done.'] })).run();
  expect(spans('execute_tool').map(({ name, attributes }) => [name, attributes['error.type']])).toEqual([
    ['execute_tool _OTHER', 'refused'],
    ['execute_tool read_file', 'refused'],
  ]);
});

test('a flush sends the spans and metrics that are batched', async () => {
  const [spans, counts] = [new InMemorySpanExporter(), new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE)];
  const batch = new BatchSpanProcessor(spans, { scheduledDelayMillis: 600_000 });
  new NodeTracerProvider({ spanProcessors: [batch] }).register();
  const meters = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter: counts })] });
  metrics.setGlobalMeterProvider(meters);
  onTestFinished(() => meters.shutdown());
  await (await agent({ script: ['Done.'] })).run();
  expect([spans.getFinishedSpans().length, counts.getMetrics().length]).toEqual([0, 0]);
  await flushTelemetry();
  expect([spans.getFinishedSpans().length, counts.getMetrics().length]).toEqual([2, 1]);
});
