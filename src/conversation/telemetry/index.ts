import { field, systemClock, within } from '../../core/index.js';
import type { Entry, StreamInfo } from '../../journal/index.js';
import type { State } from '../state.js';

/** An observer is called with each entry that this process writes, before the entry is applied to `state`. */
export type Observer = (entry: Entry, state: State) => void;

/** Where every copy of `@opentelemetry/api` 1.x keeps what the program has registered. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

/**
 * Returns undefined, at no cost, unless the program has set up OpenTelemetry. No fault of telemetry reaches the run.
 */
export async function createObserver(info: StreamInfo): Promise<Observer | undefined> {
  if (!field(globalThis, REGISTRY, 'trace') && !field(globalThis, REGISTRY, 'metrics')) return undefined;
  try {
    const { Spans, reportFault } = await import('./spans.js');
    const spans = new Spans(info);
    return (entry, state) => {
      try {
        spans.observe(entry.event, state);
      } catch (error) {
        reportFault(error);
      }
    };
  } catch {
    return undefined;
  }
}

const FLUSH_MS = 5000;

/** Lets the registered providers send what they still hold before the process exits. It never rejects. */
export async function flushTelemetry(): Promise<void> {
  const call = (target: unknown, method: string): unknown => {
    const found = field(target, method);
    return typeof found === 'function' ? found.call(target) : undefined;
  };
  const providers = [call(field(globalThis, REGISTRY, 'trace'), 'getDelegate'), field(globalThis, REGISTRY, 'metrics')];
  if (providers.some(Boolean))
    await within(systemClock, FLUSH_MS, Promise.allSettled(providers.map(async (one) => call(one, 'forceFlush'))));
}
