import { setTimeout } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test, vi } from 'vitest';
import { withTimeout } from './clock.js';

test('a timeout still fires after a garbage collection', async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  const signal = withTimeout(new AbortController().signal, 200);
  await setTimeout(1);
  collectGarbage();
  await vi.waitFor(() => expect(signal.reason?.name).toBe('TimeoutError'), 10_000);
});
