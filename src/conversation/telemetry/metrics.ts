// The metrics of the GenAI semantic conventions, v0.1.0.
import { type Attributes, metrics } from '@opentelemetry/api';
import type { Charge } from '../../journal/index.js';

export const SCOPE = 'longhaul';

const series = (first: number, factor: number, length: number) => ({
  explicitBucketBoundaries: Array.from({ length }, (_, index) => first * factor ** index),
});

/** Each run creates its own instruments, because a meter obtained before its provider is registered records nothing. */
export function createInstruments() {
  const meter = metrics.getMeter(SCOPE);
  const seconds = (name: string, advice = series(0.01, 2, 14)) => meter.createHistogram(name, { unit: 's', advice });
  const tokens = (name: string) => meter.createCounter(`gen_ai.client.inference.usage.${name}`, { unit: '{token}' });
  const usage = [
    ['inputTokens', tokens('input_tokens')],
    ['outputTokens', tokens('output_tokens')],
    ['cacheReadTokens', tokens('cache_read.input_tokens')],
    ['cacheWriteTokens', tokens('cache_write.input_tokens')],
  ] as const;
  const cost = meter.createCounter('longhaul.cost', { unit: '{USD}' });
  const unknownCost = meter.createCounter('longhaul.unknown_cost.requests', { unit: '{request}' });

  return {
    cost,
    breaks: meter.createCounter('longhaul.cache.breaks', { unit: '{break}' }),
    durations: {
      invoke_agent: seconds('gen_ai.invoke_agent.duration', series(0.1, 2, 18)),
      chat: seconds('gen_ai.client.inference.duration'),
      execute_tool: seconds('gen_ai.execute_tool.duration'),
    },
    charge({ usage: counts, usd, assumedUsd }: Charge, attributes: Attributes): void {
      if (usd !== null) cost.add(usd, attributes);
      if (usd === null || assumedUsd !== undefined) unknownCost.add(1, attributes);
      if (!counts) return;
      for (const [name, counter] of usage)
        if (counts[name] > 0) counter.add(counts[name], { ...attributes, 'gen_ai.token.modality': 'unknown' });
    },
  };
}
