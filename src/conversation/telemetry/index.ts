import { field, systemClock, within } from '../../core/index.js';
import type { Entry, StreamInfo } from '../../journal/index.js';
import type { State } from '../state.js';

/** Told of each entry that this process writes to a conversation, before the entry is folded into `state`. */
export type Observer = (entry: Entry, state: State) => void;

/** Where every copy of `@opentelemetry/api` 1.x keeps what the program has registered. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1');

/** Undefined, at no cost, unless the program has set up OpenTelemetry. No fault of telemetry reaches the run. */
export async function observerFor(info: StreamInfo): Promise<Observer | undefined> {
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

/** For a process that is about to exit: lets the registered providers send what they still hold. It never rejects. */
export async function flushTelemetry(): Promise<void> {
  const call = (target: unknown, method: string): unknown => {
    const found = field(target, method);
    return typeof found === 'function' ? found.call(target) : undefined;
  };
  const providers = [call(field(globalThis, REGISTRY, 'trace'), 'getDelegate'), field(globalThis, REGISTRY, 'metrics')];
  if (providers.some(Boolean))
    await within(systemClock, FLUSH_MS, Promise.allSettled(providers.map(async (one) => call(one, 'forceFlush'))));
}
